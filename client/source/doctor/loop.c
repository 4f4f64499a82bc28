#include "client/source/doctor/doctor.h"

#define ROUNDS UINT64_C(50000000)

/* In assembly, so that no compiler, flag or sanitizer can change its length. */
uint64_t doctor_known_loop(void)
{
	uint64_t left = ROUNDS;

#if defined(__x86_64__)
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
	return 2 * ROUNDS;
#elif defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(left) : : "cc");
	return 2 * ROUNDS;
#else
	while (left-- > 0)
		__asm__ volatile("");
	return 0;
#endif
}
