/* libiberty has an xmemdup and an xcalloc of its own, so it is kept apart from alloc.h. */
#include "client/symbols/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
	/* Rust's older symbols are valid C++ ones too. */
	return rust_demangle(symbol, 0) ?: cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI);
}
