/* server/admin/views.h: the views that show the services of admin/. */
#pragma once

#include "server/system/system.h"

extern const struct system_view checkpoints_view, checkpoint_messages_view, clocks_view,
    clusters_view, fragment_load_view;
#define ADMIN_VIEWS \
    &checkpoints_view, &checkpoint_messages_view, &clocks_view, &clusters_view, &fragment_load_view

/* The context of each is the module's parts. */
rpc_handler answer_checkpoints, answer_clock, answer_fragment_load;
