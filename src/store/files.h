/* A file, or the *.hptop files of a folder in the order of their names, as a tape for one thread.
 */
#pragma once

#include "base/error.h"
#include "base/words.h"
#include "store/tape.h"

#define RECORDING_SUFFIX ".hptop"

/*
 * Takes over the descriptor of a regular file or a folder. Bytes that cannot be read are zeros,
 * which a cursor reports as damage. The bell rings on a timer, as there may be a writer at any
 * time.
 */
struct tape *files_open(int descriptor, struct error *error);
void files_close(struct tape *tape);

/* Adds the names of a folder's regular *.hptop files, in order. Symbolic links are left out. */
bool files_list(int folder, struct words *names, struct error *error);
