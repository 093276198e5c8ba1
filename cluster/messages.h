/* cluster/messages.h: this folder's messages and calls. Each is described where it is sent. */
#pragma once

#include "net/message.h"

enum {
    CALL_READ_CHUNK = MESSAGE_FIRST_CLUSTER,
    CALL_FETCH_FILES,
    CALL_INSTALL_STATE,
    MESSAGE_APPEND,
    MESSAGE_PROGRESS,
    MESSAGE_RESIGN,
    MESSAGE_NOMINATION,
    MESSAGE_ASK_VOTE,
    MESSAGE_VOTE,
    MESSAGE_WHO_COORDINATES,
    MESSAGE_I_COORDINATE,
};
