/* Installs each node's cells in turn, and prints a line for every call.
 * Given a node, a target and a flag, it prints that node's next hop for every 64th draw. */
#include <stdio.h>
#include <stdlib.h>

#include "cells.c"

const linkaddr_t tsch_broadcast_address = { -1 };
#ifndef JOINED_LENGTH
#define JOINED_LENGTH 0
#endif
uint8_t tsch_hopping_sequence[16] = { 11, 12, 13, 14 };
struct tsch_asn_divisor_t tsch_hopping_sequence_length = { JOINED_LENGTH };
static struct tsch_slotframe slotframe;
static struct tsch_link added;
static uint16_t node;

int tsch_schedule_remove_all_slotframes(void) { return 1; }

struct tsch_slotframe *tsch_schedule_add_slotframe(uint16_t handle, uint16_t size) {
  slotframe.size = size;
  return handle == 0 ? &slotframe : NULL;
}

struct tsch_link *tsch_schedule_add_link(struct tsch_slotframe *frame, uint8_t options,
                                         enum link_type type, const linkaddr_t *address,
                                         uint16_t timeslot, uint16_t channel, uint8_t do_remove) {
  printf("%s|%d|%d|%d|%d|%d|%s\n", wavefair_node_ids[node], frame->size, timeslot, channel, options,
         type, address->number < 0 ? "everyone" : wavefair_node_ids[address->number]);
  return do_remove ? &added : NULL;
}

int main(int count, char **words) {
  linkaddr_t addresses[WAVEFAIR_NUM_NODES];
  for(long draw = 63; count == 4 && draw < 65536; draw += 64) {
    printf("%d\n", (int)wavefair_next_hop(atoi(words[1]), atoi(words[2]), atoi(words[3]), draw));
  }
  if(count == 4) return 0;
  for(node = 0; node < WAVEFAIR_NUM_NODES; node++) addresses[node].number = node;
  for(node = 0; node < WAVEFAIR_NUM_NODES; node++) {
    if(!wavefair_install(node, addresses)) return 1;
  }
  return wavefair_install(WAVEFAIR_NUM_NODES, addresses);
}
