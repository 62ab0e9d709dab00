// The program under test is in main.c, as SPIR-V.
