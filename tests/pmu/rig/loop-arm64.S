/*
 * usage: loop ROUNDS
 * Retires exactly 2 * ROUNDS + 5 * DIGITS + 9 instructions in user mode, where DIGITS is the
 * length of the argument. ROUNDS must be above zero.
 */
	.global	_start
_start:
	ldr	x1, [sp, #16]		/* argv[1] */
	mov	x0, #0
	mov	x3, #10
digit:
	ldrb	w2, [x1], #1
	subs	x2, x2, #'0'
	b.lt	round
	madd	x0, x0, x3, x2
	b	digit
round:
	subs	x0, x0, #1
	b.ne	round

	mov	x0, #0
	mov	x8, #93			/* exit */
	svc	#0
