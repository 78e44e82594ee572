/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUEST_INIT_PLAN_H
#define GUEST_INIT_PLAN_H

/* What the host asks of init. Each member is a NULL-ended list that shared/protocol/plan.h describes. */
struct plan {
	char **channel;
	char **channel_modules;
	char **modules;
	char **modprobe;
	char **root;
	char **shares;
	char **aliases;
	char **file_limit;
	char **directory;
	char **workdir;
	char **accounts;
	char **user;
	char **environment;
	char **terminal;
	char **start_cpus;
	char **command;
};

/* 0, or -1 with errno. */
int plan_read(struct plan *plan);

#endif
