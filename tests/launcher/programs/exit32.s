# A dynamically linked 32-bit program that needs no C library: it exits with status 32.
    .globl _start
_start:
    movl $1, %eax
    movl $32, %ebx
    int $0x80
    .section .note.GNU-stack, "", @progbits
