/*
 * A 32-bit x86 program without a C library: it calls getpid seven times and chdir once in vain.
 * Their numbers are those of writev and brk in the 64-bit table.
 */
#ifdef __i386__
enum { EXIT = 1, CHDIR = 12, GETPID = 20 };

static void call(int number, const void *argument)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(argument) : "memory");
}

void _start(void)
{
    for (int i = 0; i < 7; i++)
        call(GETPID, 0);
    call(CHDIR, "/no/such/folder");
    call(EXIT, 0);
}
#else
/* The status for a test to skip. */
int main(void)
{
    return 77;
}
#endif
