#include "machine.h"

static void push(struct machine *machine, long number)
{
	machine->stack[machine->depth++] = number;
}

static long pop(struct machine *machine)
{
	return machine->stack[--machine->depth];
}

bool machine_step(struct machine *machine, const struct instruction *instruction)
{
	int operand = instruction->operand;
	long right;

	machine->next++;
	switch (instruction->operation) {
	case PUSH:
		push(machine, operand);
		break;
	case LOAD:
		push(machine, machine->variables[operand]);
		break;
	case STORE:
		machine->variables[operand] = pop(machine);
		break;
	case STEP:
		machine->variables[operand]++;
		break;
	case LESS:
		right = pop(machine);
		push(machine, pop(machine) < right);
		break;
	case MULTIPLY:
		right = pop(machine);
		push(machine, pop(machine) * right);
		break;
	case MODULO:
		right = pop(machine);
		push(machine, pop(machine) % right);
		break;
	case IS_ODD:
		push(machine, pop(machine) & 1);
		break;
	case HALVE:
		push(machine, pop(machine) / 2);
		break;
	case JUMP:
		machine->next = operand;
		break;
	case JUMP_IF:
		if (pop(machine))
			machine->next = operand;
		break;
	case HALT:
		return false;
	}
	return true;
}
