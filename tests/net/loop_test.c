/* The real loop, on each backend that this kernel allows. */
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/codec.h"
#include "base/loop.h"
#include "tests/support/unit.h"

#define METHOD_COUNT 2

static struct io *create_loop(int method) {
    struct error err;
    struct io *io = NULL;
    bool is_forbidden = method == IO_METHOD_URING && loop_probe_uring(&err) != 0;
    EXPECT_OK(loop_create(is_forbidden ? IO_METHOD_POLL : (enum io_method)method, &io, &err));
    return io;
}

static void *run_loop(void *io) {
    loop_run(io);
    return NULL;
}

struct noting_timer {
    struct timer timer;
    struct io *io;
    struct buffer *order;
    char name;
};

static void note(struct timer *timer) {
    struct noting_timer *self = CONTAINER_OF(timer, struct noting_timer, timer);
    buffer_u8(self->order, (uint8_t)self->name);
    if (self->name == 'b')
        loop_stop(self->io);
}

TEST_EACH(timers_fire_in_order_unless_stopped_or_moved, METHOD_COUNT) {
    struct io *io = create_loop(_i);
    struct buffer order = {0};
    struct noting_timer timers[5];
    for (uint32_t i = 0; i < ARRAY_COUNT(timers); i++) {
        timers[i] = (struct noting_timer){.io = io, .order = &order, .name = (char)('a' + i)};
        io_timer_start(io, &timers[i].timer, i * 100, note);
    }
    io_timer_stop(io, &timers[2].timer);
    io_timer_start(io, &timers[1].timer, 1000, note);
    loop_run(io);
    ck_assert_str_eq(buffer_terminate(&order), "adeb");
    buffer_release(&order);
    loop_destroy(io);
}

struct file_access {
    struct io *io;
    struct file *file;
    char text[8];
    size_t size;
};

static void start_write(void *argument, struct completion *completion) {
    struct file_access *access = argument;
    io_write_durably(access->io, access->file, 2, "omega", 5, completion);
}

static void start_read(void *argument, struct completion *completion) {
    struct file_access *access = argument;
    io_read(access->io, access->file, 3, access->text, access->size, completion);
}

TEST_EACH(another_thread_reads_back_what_it_wrote_but_not_past_the_end, METHOD_COUNT) {
    struct error err;
    char path[] = "/tmp/omega-loop-XXXXXX";
    close(mkstemp(path));
    struct file_access access = {.io = create_loop(_i), .size = 4};
    EXPECT_OK(vfs_open(vfs_system(), path, FILE_WRITE, &access.file, &err));
    EXPECT_OK(vfs_remove(vfs_system(), path, &err));
    pthread_t thread;
    pthread_create(&thread, NULL, run_loop, access.io);
    EXPECT_OK(io_call(access.io, start_write, &access, &err));
    for (int i = 0; i < 1000; i++) /* Each call races with the loop's falling asleep. */
        EXPECT_OK(io_call(access.io, start_read, &access, &err));
    ck_assert_str_eq(access.text, "mega");
    access.size = 5;
    EXPECT_ERROR(io_call(access.io, start_read, &access, &err), SQLSTATE_DATA_CORRUPTED);
    loop_stop(access.io);
    pthread_join(thread, NULL);
    file_close(access.file);
    loop_destroy(access.io);
}

/* The accepting end sends more than a socket holds, and closes. */
struct conversation {
    struct io *io;
    struct listener listener;
    struct stream_handler sender, receiver;
    struct stream *sending;
    struct buffer text, heard;
    size_t sent;
};

static void send_more(struct stream_handler *handler) {
    struct conversation *self = CONTAINER_OF(handler, struct conversation, sender);
    struct bytes rest = {self->text.data + self->sent, self->text.size - self->sent};
    self->sent += stream_send(self->io, self->sending, rest);
    if (self->sent == self->text.size)
        stream_close(self->io, self->sending);
}

static struct stream_handler *begin_sending(struct listener *listener, struct stream *stream) {
    struct conversation *self = CONTAINER_OF(listener, struct conversation, listener);
    self->sending = stream;
    send_more(&self->sender);
    return &self->sender;
}

static void hear(struct stream_handler *handler, struct bytes bytes) {
    buffer_put(&CONTAINER_OF(handler, struct conversation, receiver)->heard, bytes.data,
               bytes.size);
}

static void hang_up(struct stream_handler *handler) {
    loop_stop(CONTAINER_OF(handler, struct conversation, receiver)->io);
}

/* Binds a port and does not listen, so that the port is ours and refuses connections. */
static uint16_t reserve_port(int *descriptor) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *descriptor = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(setsockopt(*descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    ck_assert_int_eq(bind(*descriptor, &address, size), 0);
    ck_assert_int_eq(getsockname(*descriptor, &address, &size), 0);
    return ntohs(address.sin_port);
}

TEST_EACH(a_stream_carries_every_byte_and_then_ends, METHOD_COUNT) {
    struct error err;
    int reservation;
    uint16_t port = reserve_port(&reservation);
    struct conversation self = {.io = create_loop(_i),
                                .listener = {begin_sending},
                                .sender = {.writable = send_more},
                                .receiver = {.received = hear, .ended = hang_up}};
    for (uint32_t i = 0; i < 3000000; i++)
        buffer_u32(&self.text, i);
    EXPECT_OK(io_listen(self.io, "127.0.0.1", port, &self.listener, &err));
    io_connect(self.io, "127.0.0.1", port, &self.receiver);
    loop_run(self.io);
    ck_assert_uint_eq(self.heard.size, self.text.size);
    ck_assert(memcmp(self.heard.data, self.text.data, self.text.size) == 0);
    buffer_release(&self.text);
    buffer_release(&self.heard);
    loop_destroy(self.io);
    close(reservation);
}

TEST_EACH(a_refused_connection_ends_with_no_bytes, METHOD_COUNT) {
    int reservation;
    struct conversation self = {.io = create_loop(_i),
                                .receiver = {.received = hear, .ended = hang_up}};
    io_connect(self.io, "127.0.0.1", reserve_port(&reservation), &self.receiver);
    loop_run(self.io);
    ck_assert_uint_eq(self.heard.size, 0);
    loop_destroy(self.io);
    close(reservation);
}
