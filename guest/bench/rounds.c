// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/rounds.h"

#include <stdlib.h>
#include <string.h>

#include "shared/lib/interval.h"

/* An interval is tight once its width is this share of the median, or 5% each way. */
#define TIGHT 0.1
/* With this standard error in both runs, "report --baseline" can detect a doubled ratio. */
#define BASELINE_ERROR 0.07

void rounds_begin(struct rounds *rounds, double now)
{
	memset(rounds->times, 0, sizeof(rounds->times));
	rounds->deadline = now + rounds->budget;
}

void rounds_note(struct rounds *rounds, enum mode mode, size_t phase, double seconds)
{
	struct point_times *times = &rounds->times[mode][phase];

	if (seconds > 0 && times->count < ROUNDS_MAX_UNASKED)
		times->seconds[times->count++] = seconds;
}

static bool is_tight(const struct point_times *times)
{
	struct interval interval = interval_of(times->seconds, times->count);

	return interval.high - interval.low <= TIGHT * interval.median;
}

static bool can_serve_as_baseline(const struct point_times *times)
{
	return scatter_of(times->seconds, times->count).variance <= BASELINE_ERROR * BASELINE_ERROR;
}

static bool holds_for_all(const struct rounds *rounds, unsigned int modes,
			  bool (*holds)(const struct point_times *times))
{
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		for (size_t phase = 0; (modes & MODE_BIT(mode)) && phase < WORKLOAD_MAX_PHASES;
		     phase++) {
			const struct point_times *times = &rounds->times[mode][phase];

			if (times->count >= INTERVAL_MIN_ROUNDS && !holds(times))
				return false;
		}
	}
	return true;
}

bool rounds_go_on(const struct rounds *rounds, uint32_t done, unsigned int modes, double now)
{
	if (!modes)
		return false;
	if (rounds->wanted)
		return done < rounds->wanted;
	if (done < INTERVAL_MIN_ROUNDS)
		return true;
	if (done >= ROUNDS_MAX_UNASKED || now >= rounds->deadline + rounds->overtime)
		return false;
	/* Fewer rounds may agree by luck. */
	return done < INTERVAL_FREE_ROUNDS ||
	       !holds_for_all(rounds, modes,
			      now < rounds->deadline ? is_tight : can_serve_as_baseline);
}

void rounds_shuffle(enum mode order[MODE_COUNT])
{
	for (long i = MODE_COUNT - 1; i > 0; i--) {
		long other = random() % (i + 1);
		enum mode moved = order[i];

		order[i] = order[other];
		order[other] = moved;
	}
}
