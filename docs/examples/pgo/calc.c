/*
 * usage: calc primes|collatz N
 * A small stack machine with two programs, which favour different instructions. A profile taken
 * from one therefore lays the interpreter out differently than a profile from the other.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

enum {
	LIMIT,
	NUMBER,
	WORK,
	TOTAL
}; /* the variables */

/* clang-format off */
/* How many primes there are up to LIMIT, by trial division. */
static const struct instruction primes[] = {
	/*  0 */ { PUSH, 1 }, { STORE, NUMBER },
	/*  2 */ { STEP, NUMBER }, { LOAD, LIMIT }, { LOAD, NUMBER }, { LESS, 0 }, { JUMP_IF, 23 },
	/*  7 */ { PUSH, 1 }, { STORE, WORK },
	/*  9 */ { STEP, WORK }, { LOAD, NUMBER }, { LOAD, WORK }, { LOAD, WORK }, { MULTIPLY, 0 },
	/* 14 */ { LESS, 0 }, { JUMP_IF, 21 },
	/* 16 */ { LOAD, NUMBER }, { LOAD, WORK }, { MODULO, 0 }, { JUMP_IF, 9 }, { JUMP, 2 },
	/* 21 */ { STEP, TOTAL }, { JUMP, 2 },
	/* 23 */ { LOAD, TOTAL }, { HALT, 0 },
};

/* How many Collatz steps the numbers up to LIMIT take in all to reach 1. */
static const struct instruction collatz[] = {
	/*  0 */ { STEP, NUMBER }, { LOAD, LIMIT }, { LOAD, NUMBER }, { LESS, 0 }, { JUMP_IF, 25 },
	/*  5 */ { LOAD, NUMBER }, { STORE, WORK },
	/*  7 */ { LOAD, WORK }, { PUSH, 2 }, { LESS, 0 }, { JUMP_IF, 0 },
	/* 11 */ { STEP, TOTAL }, { LOAD, WORK }, { IS_ODD, 0 }, { JUMP_IF, 19 },
	/* 15 */ { LOAD, WORK }, { HALVE, 0 }, { STORE, WORK }, { JUMP, 7 },
	/* 19 */ { LOAD, WORK }, { PUSH, 3 }, { MULTIPLY, 0 }, { STORE, WORK }, { STEP, WORK },
	/* 24 */ { JUMP, 7 },
	/* 25 */ { LOAD, TOTAL }, { HALT, 0 },
};
/* clang-format on */

int main(int argc, char **argv)
{
	if (argc != 3 || (strcmp(argv[1], "primes") != 0 && strcmp(argv[1], "collatz") != 0)) {
		fputs("usage: calc primes|collatz N\n", stderr);
		return 2;
	}

	const struct instruction *program = strcmp(argv[1], "primes") == 0 ? primes : collatz;
	struct machine machine = { .variables[LIMIT] = strtol(argv[2], NULL, 10) };
	while (machine_step(&machine, &program[machine.next]))
		continue;
	printf("%ld\n", machine.stack[machine.depth - 1]);
	return 0;
}
