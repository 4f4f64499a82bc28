/*
 * Named regions of a program that perfmonctl measures. See libperfmond(3).
 *
 * Both functions may be called from any thread, and leave errno alone. They return 0, also when
 * nothing is measuring, or a negative errno if the mark could not be recorded.
 */
#ifndef PERFMOND_H
#define PERFMOND_H

#ifdef __cplusplus
extern "C" {
#endif

/* A name has 1 to 100 bytes of UTF-8. */
int perfmond_region_begin(const char *name);
int perfmond_region_end(const char *name);

#ifdef __cplusplus
}
#endif

#endif
