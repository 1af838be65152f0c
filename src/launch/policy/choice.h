// From the launch's policy file to the component that flies it.
#ifndef NX_LAUNCH_POLICY_CHOICE_H
#define NX_LAUNCH_POLICY_CHOICE_H

#include "launch/parts/adding.h"

// Where `asked` is the controller `policy`, this opens its file and gives it its component and context.
nx_status nx_choose_policy(const nx_builder *b, nx_wanted_part *asked);
// Refuses a --policy that nothing flies.
nx_status nx_check_policy_is_flown(const nx_builder *b);

#endif
