/* How a command ends without leaving anything behind. */
#ifndef GEN_INTERRUPTS_H
#define GEN_INTERRUPTS_H

/* Call this first, before any thread or child. It points TMPDIR at a private folder, so that the simulator
 * and the compilers work there too, and sees that the folder goes however the program ends. */
void gen_catch_interrupts(void);

/* Between these two, an interrupt waits. */
void gen_hold_interrupts(void);
void gen_release_interrupts(void);

#endif
