/* SPDX-License-Identifier: GPL-2.0-only */
/* Starts the file server of a shared directory. */
#ifndef SHARED_LIB_VIRTIOFSD_H
#define SHARED_LIB_VIRTIOFSD_H

#include <stdbool.h>
#include <sys/types.h>

struct error;
struct vm_config;

struct virtiofsd {
	pid_t pid;
	int socket; /* for vhost-user */
	int messages; /* its standard error, where it complains even of an orderly end */
};

struct virtiofsd_tag {
	char text[32];
};

/* The name by which the guest mounts a share. */
struct virtiofsd_tag virtiofsd_tag(size_t index);

/* Whether @directory and the server are there. */
int virtiofsd_check(const char *directory, struct error *error);

/* Serves the share @index of @vm, and waits until the server answers. It ends when the VMM does. */
int virtiofsd_start(struct virtiofsd *server, const struct vm_config *vm, size_t index,
		    struct error *error);

/* The same for another program's client, which connects to @listener. That is closed here. */
int virtiofsd_serve(const struct vm_config *vm, size_t index, int listener, struct error *error);

/* Whether a server of @directory gets as far as to answer. Only an attempt tells. */
bool virtiofsd_works(const char *directory);

/* Once the socket has closed: fills @error with the server's own words, and returns -1. */
int virtiofsd_explain_end(const struct virtiofsd *server, struct error *error);

#endif
