/* The few names of Contiki-NG's TSCH interface that the generated file uses. */
#include <stdint.h>

#ifndef TSCH_SCHEDULE_MAX_LINKS
#define TSCH_SCHEDULE_MAX_LINKS 32
#endif

#ifndef SEQUENCE
#define SEQUENCE 15, 25, 26, 20
#endif
#define TSCH_DEFAULT_HOPPING_SEQUENCE (uint8_t[]){ SEQUENCE }

enum { LINK_OPTION_TX = 1, LINK_OPTION_RX = 2, LINK_OPTION_SHARED = 4, LINK_OPTION_TIME_KEEPING = 8 };
enum link_type { LINK_TYPE_NORMAL, LINK_TYPE_ADVERTISING };
typedef struct { int number; } linkaddr_t;
struct tsch_slotframe { int size; };
struct tsch_link { int unused; };

struct tsch_asn_divisor_t { uint16_t val; };

extern const linkaddr_t tsch_broadcast_address;
extern uint8_t tsch_hopping_sequence[16];
extern struct tsch_asn_divisor_t tsch_hopping_sequence_length;

int tsch_schedule_remove_all_slotframes(void);
struct tsch_slotframe *tsch_schedule_add_slotframe(uint16_t handle, uint16_t size);
struct tsch_link *tsch_schedule_add_link(struct tsch_slotframe *frame, uint8_t options,
                                         enum link_type type, const linkaddr_t *address,
                                         uint16_t timeslot, uint16_t channel, uint8_t do_remove);
