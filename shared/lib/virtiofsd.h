/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Starts virtiofsd, the file server of a shared directory, in the same way for every VMM.
 *
 * A server runs in a mount namespace of its own, and for an ordinary user in a user namespace too.
 * The host's kernel keeps a read-only share read-only, whatever the guest asks of the server. Two
 * files of a share never get the same inode number, even if the share spans file systems; see
 * tools/virtiofsd/inodes.c. A server has one client, and ends when the thread that started it does.
 */
#ifndef SHARED_LIB_VIRTIOFSD_H
#define SHARED_LIB_VIRTIOFSD_H

#include <stdbool.h>
#include <sys/types.h>

/* Where the share is mounted in the server's namespace. Any directory that it does not need will do. */
#define VIRTIOFSD_TREE "/tmp"

struct error;
struct vm_config;

struct virtiofsd {
	pid_t pid;
	int socket; /* the client's end, for vhost-user */
	int messages; /* the server's standard error, where it complains even of an orderly end */
};

struct virtiofsd_tag {
	char text[32];
};

/* The name by which the guest mounts the share @index. */
struct virtiofsd_tag virtiofsd_tag(size_t index);

/* Fails unless @directory can be opened and virtiofsd is installed. It starts nothing. */
int virtiofsd_check(const char *directory, struct error *error);

/* Starts a server of the share @index of @vm, connects to it, and waits until it answers. */
int virtiofsd_start(struct virtiofsd *server, const struct vm_config *vm, size_t index,
		    struct error *error);

/* Starts a server whose client is another program, which will connect to @listener. Closes @listener. */
int virtiofsd_serve(const struct vm_config *vm, size_t index, int listener, struct error *error);

/* Whether this machine lets a server of @directory start. It starts one, and ends it again. */
bool virtiofsd_works(const char *directory);

/* For a server whose socket has closed: fills @error with the server's own words, and returns -1. */
int virtiofsd_explain_end(const struct virtiofsd *server, struct error *error);

#endif
