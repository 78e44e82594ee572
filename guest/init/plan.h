/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the plan, in which the host tells init what to set up and what to run. */
#ifndef GUEST_INIT_PLAN_H
#define GUEST_INIT_PLAN_H

/* Each member is a NULL-ended list that shared/protocol/plan.h describes. */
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

/* Returns 0, or -1 with errno if a list is missing. The lists are never freed. */
int plan_read(struct plan *plan);

#endif
