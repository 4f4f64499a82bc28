#pragma once

#include <stdbool.h>

enum operation {
	PUSH,
	LOAD,
	STORE,
	STEP,
	LESS,
	MULTIPLY,
	MODULO,
	IS_ODD,
	HALVE,
	JUMP,
	JUMP_IF,
	HALT
};

struct instruction {
	enum operation operation;
	int operand;
};

struct machine {
	long variables[4], stack[8];
	int depth, next;
};

/* False at the end. It has a file of its own, so that only LTO can inline it into the loop. */
bool machine_step(struct machine *machine, const struct instruction *instruction);
