/* coord/mutex.h: six ways for members to take turns, with no member in charge.
 *
 * Each is a pure state machine for one mutex. Members are numbered from 0, which has the token at
 * first. They assume FIFO channels that lose nothing and members that do not fail: after anything
 * else the host starts all members afresh. None sends anything while nobody wants the mutex. */
#pragma once

#include "base/array.h"
#include "base/settings.h"

enum mutex_message_kind {
    MUTEX_REQUEST,
    MUTEX_REPLY, /* An acknowledgement, a permission or a vote. */
    MUTEX_RELEASE,
    MUTEX_TOKEN,
    MUTEX_FAILED,     /* Maekawa: the vote will go to an older request first. */
    MUTEX_INQUIRE,    /* Maekawa: an older request wants the vote back. */
    MUTEX_RELINQUISH, /* Maekawa: here it is. */
    MUTEX_MESSAGE_KIND_COUNT,
};

struct mutex_message {
    enum mutex_message_kind kind;
    uint64_t number; /* A logical time, a request's number or a flag, as the algorithm likes. */
    struct bytes payload; /* Borrowed. */
};

void mutex_message_encode(struct buffer *out, const struct mutex_message *message);
struct mutex_message mutex_message_decode(struct reader *in);

struct mutex_send {
    uint32_t to; /* Never the sender. */
    struct mutex_message message;
};

/* What the algorithm knows of one member, which may be itself. */
struct mutex_peer {
    uint64_t request; /* The time or number of its request, or 0. */
    uint64_t heard;   /* Lamport: the time of its last message. */
    uint64_t served;  /* Suzuki-Kasami's token: the number of its last request that was granted. */
    bool has_agreed;  /* This member has its permission or vote. */
    bool is_owed;     /* It awaits a reply, or has inquired about its vote. */
    bool knows_failure;
};

enum mutex_state { MUTEX_IDLE, MUTEX_WANTED, MUTEX_HELD };

/* The host reads state and sends. */
struct mutex {
    enum mutex_state state;
    ARRAY(struct mutex_send) sends; /* What the last step asks for, valid until the next. */

    enum mutex_method method;
    uint32_t self, member_count;
    struct mutex_peer *peers;
    uint64_t clock;
    struct id_list queue; /* Raymond and Suzuki-Kasami: who gets the token next. */
    bool has_token;
    union {
        struct {
            bool will_return; /* The token comes by again without being asked. */
            bool is_called;   /* Member 0: somebody has asked since the token left. */
        } ring;
        struct {
            uint32_t toward_token;
            bool has_asked;
        } tree;
        struct {
            uint32_t voted_for;
            bool has_inquired, has_failed;
        } votes;
    };
    struct id_list quorum; /* Maekawa: whose votes this member needs. */
    struct buffer token;
};

void mutex_init(struct mutex *mutex, enum mutex_method method, uint32_t self,
                uint32_t member_count);
/* Accepts {0}. */
void mutex_destroy(struct mutex *mutex);

/* The steps. After any of them the state may be MUTEX_HELD, but only if the mutex was wanted. */
void mutex_request(struct mutex *mutex);
void mutex_release(struct mutex *mutex);
void mutex_receive(struct mutex *mutex, uint32_t from, const struct mutex_message *message);
