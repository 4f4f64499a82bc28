/*
 * Numbers from text. Each function takes the whole string or fails, with -EINVAL for a wrong form
 * and -ERANGE for a value that does not fit. The programs never set LC_NUMERIC: the mark is a dot.
 */
#pragma once

#include <stdint.h>

/* Decimal digits only. */
int parse_u64(const char *text, uint64_t *ret_value);
/* Decimal, or hexadecimal after 0x. */
int parse_u64_or_hex(const char *text, uint64_t *ret_value);
/* Hexadecimal digits only. */
int parse_hex(const char *text, uint64_t *ret_value);
/* A finite decimal number, with an optional sign and exponent. */
int parse_double(const char *text, double *ret_value);
/* A number and one of ns, us, ms, s, m, min, h and d. A bare number is seconds. */
int parse_duration(const char *text, uint64_t *ret_ns);
/* A number and one of B; K, M, G, T or KiB... (powers of 1024); kB, MB... (of 1000). */
int parse_size(const char *text, uint64_t *ret_bytes);
