/* gbt_hip.hip is generated from src/ by `make`; edit the sources, not this file. */

/* Contents; search for a name to jump to it.
 *
 */

