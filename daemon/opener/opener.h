/*
 * The one privileged process. It greets, then answers each batch of open_request with an int32_t
 * for each, 0 or a negative errno, and the descriptors of those that succeeded.
 */
#pragma once

/* Serve a SOCK_SEQPACKET socket until its other end is closed. */
_Noreturn void opener_main(int socket_fd);
