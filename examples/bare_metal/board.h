/* What the program needs of its board. */
#ifndef BOARD_H
#define BOARD_H

/* Shows a line on the debugger's console. */
void board_print(const char *line);

#endif
