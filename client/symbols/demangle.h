#pragma once

/*
 * The name in the source of a C++ or Rust symbol, or NULL for any other. The caller frees it.
 * Rust's comes without its hash, so that it stays the same from one build to the next.
 */
char *demangle(const char *symbol);
