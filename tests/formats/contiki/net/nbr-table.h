/* Stands in for Contiki-NG's header of this name. */
#ifndef NBR_TABLE_MAX_NEIGHBORS
#define NBR_TABLE_MAX_NEIGHBORS 16
#endif
