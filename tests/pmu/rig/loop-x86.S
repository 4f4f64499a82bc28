/*
 * usage: loop ROUNDS
 * Retires exactly 2 * ROUNDS + 5 * DIGITS + 9 instructions in user mode, as loop-arm64.S does.
 * Linux starts a program with rax and rcx at 0.
 */
	.global	_start
_start:
	mov	16(%rsp), %rsi		/* argv[1] */
digit:
	imul	$10, %rcx
	add	%rax, %rcx
	lodsb
	sub	$'0', %al
	jae	digit
round:
	dec	%rcx
	jnz	round

	xor	%edi, %edi
	mov	$60, %eax		/* exit */
	syscall
