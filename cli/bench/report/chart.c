// SPDX-License-Identifier: GPL-2.0-only
/* Text of a result reaches gnuplot only through write_quoted(), so none can become a command. */
#include "cli/bench/report/chart.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/report/answer.h"
#include "shared/lib/file.h"
#include "shared/lib/process.h"
#include "shared/lib/size.h"

#define MAX_CURVES    30
#define MAX_HEADLINES 12
/* In pixels. */
#define WIDTH	     640
#define LINE_HEIGHT  19
#define BAR_HEIGHT   28
#define PANEL_HEIGHT 200
#define LETTER_WIDTH 7.5
/* A longer name of a machine gives way to a letter, which a headline explains. */
#define MAX_NAME 20
/* What fits into the line that explains such a letter. */
#define MAX_EXPLAINED_NAME 80

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *const mode_colours[MODE_COUNT] = {
	[MODE_OFF] = "#777777",	  [MODE_STOCK] = "#d55e00", [MODE_HYPERCALL] = "#e69f00",
	[MODE_BATCH] = "#56b4e9", [MODE_PV] = "#0072b2",
};
static const char *const machine_colours[] = { "#d55e00", "#0072b2", "#009e73", "#cc79a7",
					       "#e69f00" };

enum panel {
	PANEL_TIME,
	PANEL_IPIS,
	PANEL_COUNT
};

struct chart {
	const struct table *table;
	const struct result *first;
	FILE *script;
	/* A curve is one mode on one machine: a line against vCPUs, or a bar if there is one count. */
	struct strings curves, machines, headlines;
	struct style {
		enum mode mode;
		size_t machine;
	} styles[MAX_CURVES];
	size_t *row_curves; /* for each row of the table, its curve's index plus one; or 0 */
	json_int_t least_vcpus, most_vcpus;
	bool rates; /* faults a second, in place of seconds */
};

bool chart_holds(const struct result *first, const struct result *result)
{
	return !result->error && !strcmp(result->phase, first->phase) &&
	       result->emulated == first->emulated &&
	       results_differ_in(result, first, SETTING_FIRST_OF_WORK) == SETTING_COUNT;
}

static void write_quoted(const char *text, FILE *script)
{
	fputc('\'', script);
	for (; *text; text++)
		fputc(isalnum((unsigned char)*text) || strchr(" .,:;/+-_=()%~", *text) ? *text :
											 '?',
		      script);
	fputc('\'', script);
}

/* The index of @text in @list, to which it is added if it is new. */
static size_t index_in(struct strings *list, const char *text)
{
	size_t index = 0;

	strings_add_once(list, text);
	while (strcmp(list->items[index], text) != 0)
		index++;
	return index;
}

/* The name of the machine of @result, to be freed, and in *@index its place in the chart. */
static char *name_machine(struct chart *chart, const struct result *result, size_t *index)
{
	char *name = table_describe(chart->table, result, 0, SETTING_FIRST_OF_WORK);

	*index = index_in(&chart->machines, name);
	if (strlen(name) <= MAX_NAME)
		return name;
	free(name);
	return format_text("%c", 'A' + (int)*index);
}

/* Returns the entry of @row_curves for @result. */
static size_t find_curve(struct chart *chart, const struct result *result)
{
	struct style style = { .mode = result->mode };
	char *machine, *name;
	size_t curve = 0;

	if (style.mode == MODE_COUNT || !chart_holds(chart->first, result) ||
	    result_equal_mode(result))
		return 0;

	machine = name_machine(chart, result, &style.machine);
	name = format_text("%s%s%s", machine, *machine ? ": " : "", result->mode_name);
	if (chart->curves.count < MAX_CURVES || strings_contain(&chart->curves, name)) {
		curve = index_in(&chart->curves, name) + 1;
		chart->styles[curve - 1] = style;
	} else {
		strings_add_once(&chart->headlines, "Not every machine is drawn.");
	}
	free(machine);
	free(name);
	return curve;
}

static void add_headline(struct chart *chart, const struct result *result, enum against against)
{
	struct comparison found = comparison_find(result, against);
	double saved = memory_saved(result);
	char *text, *own, *other;
	struct text line;
	size_t index;

	if (!found.reference || !answer_is_about(result))
		return;
	text = comparison_text(found);
	own = name_machine(chart, result, &index);
	other = name_machine(chart, found.reference, &index);
	text_open(&line);
	if (against == AGAINST_MACHINE)
		fprintf(line.stream, "%s against %s, %s: ", own, other, result->mode_name);
	else
		fprintf(line.stream, "%s%s%s against %s: ", own, *own ? ": " : "",
			mode_in_words(result), mode_in_words(found.reference));
	if (against == AGAINST_OFF && saved >= 0)
		fprintf(line.stream, "saves %.1f MiB, ", saved / MIB);
	fputs(text, line.stream);
	strings_add(&chart->headlines, text_close(&line));
	free(line.data);
	free(text);
	free(own);
	free(other);
}

/* Finds the curves, the range of vCPUs and the headlines, and writes a tick for each vCPU count. */
static void survey(struct chart *chart)
{
	const struct table *table = chart->table;
	const struct result *first = chart->first;
	char *work = table_describe(table, first, SETTING_FIRST_OF_WORK, SETTING_COUNT);

	chart->rates = result_number(first, "faults_per_second") > 0;
	chart->least_vcpus = chart->most_vcpus = first->vcpus;
	fputs("set xtics nomirror ()\n", chart->script);
	for (size_t row = 0; row < table->row_count; row++) {
		json_int_t vcpus = table->rows[row]->vcpus;

		chart->row_curves[row] = find_curve(chart, table->rows[row]);
		if (!chart->row_curves[row])
			continue;
		fprintf(chart->script, "set xtics add ('%d' %d)\n", (int)vcpus, (int)vcpus);
		chart->least_vcpus = MIN(chart->least_vcpus, vcpus);
		chart->most_vcpus = MAX(chart->most_vcpus, vcpus);
	}

	strings_addf(&chart->headlines, "%s %s, %s%sat %d vCPU%s", first->workload, first->phase,
		     work, *work ? ", " : "", (int)chart->most_vcpus,
		     chart->most_vcpus > 1 ? "s" : "");
	free(work);
	for (enum against against = 0; against < AGAINST_COUNT; against++)
		for (size_t row = 0; row < table->row_count; row++)
			if (chart->row_curves[row] &&
			    table->rows[row]->vcpus == chart->most_vcpus &&
			    chart->headlines.count < MAX_HEADLINES)
				add_headline(chart, table->rows[row], against);
	for (size_t i = 0; i < MIN(chart->machines.count, MAX_CURVES); i++) {
		const char *name = chart->machines.items[i];
		size_t length = strlen(name);

		/* Two paths tend to differ at their ends. */
		if (length > MAX_EXPLAINED_NAME)
			strings_addf(&chart->headlines, "%c is ...%s", 'A' + (int)i,
				     name + length - MAX_EXPLAINED_NAME);
		else if (length > MAX_NAME)
			strings_addf(&chart->headlines, "%c is %s", 'A' + (int)i, name);
	}
}

static struct interval point_of(const struct chart *chart, const struct result *result,
				enum panel panel)
{
	struct interval time = result->seconds;
	double faults = result_number(result, "faults_per_second") * time.median;

	if (panel == PANEL_IPIS)
		return result->ipis;
	if (!interval_is_known(time))
		time = result->range;
	if (chart->rates)
		return (struct interval){ faults / time.median, faults / time.high,
					  faults / time.low };
	return time;
}

/*
 * Writes a gnuplot data block for each curve. A line holds the vCPUs, the median and the interval's
 * ends, none below @floor. Returns the highest value.
 */
static double write_points(const struct chart *chart, enum panel panel, double floor)
{
	double highest = 0;

	for (size_t i = 0; i < chart->curves.count; i++) {
		fprintf(chart->script, "$curve%zu << END\n", i);
		for (size_t row = 0; row < chart->table->row_count; row++) {
			const struct result *result = chart->table->rows[row];
			struct interval point = point_of(chart, result, panel);

			if (chart->row_curves[row] != i + 1)
				continue;
			fprintf(chart->script, "%d %g %g %g\n", (int)result->vcpus,
				fmax(point.median, floor), fmax(point.low, floor),
				fmax(point.high, floor));
			highest = fmax(highest, point.high);
		}
		fputs("END\n", chart->script);
	}
	return highest;
}

/* Colours tell modes apart; but if each machine has only one mode, they tell the machines apart. */
static const char *colour_of(const struct chart *chart, size_t curve)
{
	if (chart->machines.count > 1 && chart->machines.count == chart->curves.count)
		return machine_colours[chart->styles[curve].machine % ARRAY_SIZE(machine_colours)];
	return mode_colours[chart->styles[curve].mode];
}

static void plot_lines(const struct chart *chart, enum panel panel, double highest)
{
	if (panel == PANEL_IPIS)
		fprintf(chart->script, "unset key\nset logscale y\nset yrange [0.8:%g]\n",
			fmax(1.5 * highest, 10));
	else
		fputs(chart->rates ? "set yrange [0:*]\n" : "set logscale y\n", chart->script);
	/* The interval is a vector, since gnuplot's error bars blank out the points. */
	for (size_t i = 0; i < chart->curves.count; i++) {
		fprintf(chart->script,
			"%s $curve%zu using 1:2 smooth unique with linespoints lw 2 dt %zu pt %u ps 0.6 lc rgb '%s' title name%zu,"
			" '' using 1:3:(0):($4 - $3) with vectors nohead lc rgb '%s' notitle",
			i ? "," : "plot", i, chart->styles[i].machine + 1,
			5 + 2 * chart->styles[i].mode, colour_of(chart, i), i, colour_of(chart, i));
	}
	fputc('\n', chart->script);
}

static void plot_bars(const struct chart *chart, enum panel panel, double highest)
{
	/* The room on the right is for the longest bar's figure. */
	fprintf(chart->script, "set xrange [0:%g]\n%s", highest > 0 ? 1.45 * highest : 1,
		panel == PANEL_IPIS ? "unset ytics\n" : "");
	for (size_t i = 0; i < chart->curves.count; i++)
		fprintf(chart->script,
			"%s y = %zu, $curve%zu using 2:(y):(0):2:(y - 0.35):(y + 0.35):ytic(name%zu) with boxxyerror lc rgb '%s',"
			" '' using 3:(y):($4 - $3):(0) with vectors nohead lw 1.5 lc rgb 'black',"
			" '' using 4:(y):(sprintf($2 < 100 ? '%%.3g' : '%%.0f', $2)) with labels left offset 0.4,0",
			i ? "," : "plot", i, i, i, colour_of(chart, i));
	fputc('\n', chart->script);
}

/* From the top, a chart has its headlines, the two panels with their titles, and a key for lines. */
static void write_layout(const struct chart *chart, bool bars)
{
	double top = LINE_HEIGHT * ((double)chart->headlines.count + 2.5), name_width = 0;
	double key_rows, bottom, height;
	FILE *script = chart->script;

	for (size_t i = 0; i < chart->curves.count; i++) {
		name_width =
			fmax(name_width, LETTER_WIDTH * (double)strlen(chart->curves.items[i]));
		fprintf(script, "\nname%zu = ", i);
		write_quoted(chart->curves.items[i], script);
	}
	key_rows = ceil((double)chart->curves.count / floor(WIDTH / (1.25 * name_width + 50)));
	bottom = bars ? 10 : LINE_HEIGHT * (3 + key_rows);
	height = top + (bars ? BAR_HEIGHT * (double)chart->curves.count : PANEL_HEIGHT) + bottom;

	/* The name keeps this chart's SVG ids apart from those of the page's other charts. */
	fprintf(script,
		"\nset terminal svg size %d,%.0f dynamic noenhanced font 'sans-serif,13' name 'chart%td' background 'white'\n",
		WIDTH, height, chart->first - chart->table->report->results);
	for (size_t i = 0; i < chart->headlines.count; i++) {
		fputs("set label ", script);
		write_quoted(chart->headlines.items[i], script);
		fprintf(script, " at screen 0.01,%g\n",
			1 - LINE_HEIGHT * ((double)i + 0.8) / height);
	}
	if (bars)
		fprintf(script,
			"set border 2\nunset key\nunset xtics\nset ytics nomirror scale 0\nset style fill solid noborder\n"
			"set yrange [%zu - 0.4:-0.6]\n",
			chart->curves.count);
	else
		fprintf(script,
			"set border 3\nset grid ytics lc rgb '#cccccc'\nset ytics nomirror\nset xlabel 'vCPUs' offset 0,0.5\n"
			"set key at screen 0.5,0.01 center bottom vertical maxrows %.0f Left reverse samplen 3\n"
			"set logscale x 2\nset xrange [%g:%g]\n",
			key_rows, (double)chart->least_vcpus / 1.25,
			(double)chart->most_vcpus * 1.25);
	fprintf(script, "set multiplot layout 1,2 margins %g,0.98,%g,%g spacing %g\n",
		bars ? (name_width + 20) / WIDTH : 0.11, bottom / height, 1 - top / height,
		bars ? 0.03 : 0.12);
}

static void write_script(const struct chart *chart)
{
	bool bars = chart->least_vcpus == chart->most_vcpus;

	write_layout(chart, bars);
	fprintf(chart->script, "set title '%s%s' offset 0,-0.7\n",
		chart->rates ? "faults a second" : "seconds",
		chart->first->emulated ? " (emulated)" : "");
	for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
		double highest = write_points(chart, panel, panel == PANEL_IPIS && !bars ? 1 : 0);

		if (panel == PANEL_TIME || result_has_number(chart->first, "ipis"))
			(bars ? plot_bars : plot_lines)(chart, panel, highest);
		fputs("unset label\nset title 'IPIs'\n", chart->script);
	}
	fputs("unset multiplot\n", chart->script);
}

/*
 * Returns what gnuplot printed, to be freed, or NULL. process_capture() would not do, since it runs
 * nothing after Ctrl-C, and an interrupted benchmark must still save its page.
 */
static char *run_gnuplot(FILE *script)
{
	int output = memfd_create("svg", MFD_CLOEXEC), status = -1;
	struct strings argv = { 0 };
	struct error ignored;
	char *printed;
	pid_t pid;

	fflush(script);
	strings_append(&argv, "sh", "-c", "exec gnuplot --default-settings /dev/stdin 2>/dev/null");
	pid = process_start(&argv, fileno(script), output, &ignored);
	if (pid > 0)
		waitpid(pid, &status, 0);
	lseek(output, 0, SEEK_SET);
	printed = status ? NULL : read_all(output, NULL);
	close(output);
	strings_free(&argv);
	return printed;
}

int chart_write(const struct table *table, const struct result *first, FILE *stream,
		struct error *error)
{
	struct chart chart = { .table = table,
			       .first = first,
			       .row_curves = checked(calloc(table->row_count, sizeof(size_t))),
			       .script = checked(fdopen(memfd_create("chart", MFD_CLOEXEC), "w")) };
	char *printed = NULL;
	const char *svg = "";

	survey(&chart);
	if (chart.curves.count) {
		write_script(&chart);
		printed = run_gnuplot(chart.script);
		svg = strstr(printed ?: "", "<svg");
	}
	fclose(chart.script);
	free(chart.row_curves);
	strings_free(&chart.curves);
	strings_free(&chart.machines);
	strings_free(&chart.headlines);
	if (!svg) {
		free(printed);
		return error_set(error,
				 "gnuplot could not draw a chart; Debian has it in gnuplot-nox");
	}
	fputs(svg, stream);
	free(printed);
	return 0;
}

int chart_write_first(const struct report *report, FILE *stream, struct error *error)
{
	long start = ftell(stream);
	int failed = 0;

	for (struct table table = { .report = report }; table_next(&table);)
		for (size_t row = 0; !failed && ftell(stream) == start && row < table.row_count;
		     row++)
			if (!table.rows[row]->error)
				failed = chart_write(&table, table.rows[row], stream, error);
	if (!failed && ftell(stream) == start)
		return error_set(error, "no point has a time, so there is no chart to save");
	return failed;
}
