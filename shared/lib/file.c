// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/file.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/signals.h"
#include "shared/lib/strings.h"

#define READER_POLL_MS 100

static const char *kind_name(mode_t mode)
{
	if (S_ISDIR(mode))
		return "a directory";
	if (S_ISFIFO(mode))
		return "a pipe";
	return S_ISSOCK(mode) ? "a socket" : "a device";
}

int input_file_check(const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status) || access(path, R_OK))
		return error_set(error, "%m");
	if (!S_ISREG(status.st_mode))
		return error_set(error, "it is %s, not a regular file", kind_name(status.st_mode));
	return status.st_size ? 0 : error_set(error, "it is empty");
}

int input_file_open(struct input_file *file, const char *path, struct error *error)
{
	struct stat status;

	*file = (struct input_file){ .path = path, .fd = -1 };
	/* First, because to open a pipe is to wait, and to open a device may start it. */
	if (input_file_check(path, error))
		return -1;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, &status))
		return error_set(error, "%m");
	file->size = (uint64_t)status.st_size;
	return 0;
}

int input_stream_open(const char *path, struct error *error)
{
	bool is_stdin = !strcmp(path, "/dev/stdin");
	struct stat status;
	int fd;

	if (!is_stdin && !stat(path, &status) && !S_ISREG(status.st_mode) &&
	    !S_ISFIFO(status.st_mode))
		return error_usage(error, "it is %s", kind_name(status.st_mode));
	/* Opened anew, a FIFO would wait for another writer. */
	fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? error_usage(error, "%m") : fd;
}

int input_file_read(const struct input_file *file, void *buffer, uint64_t length, uint64_t offset,
		    struct error *error)
{
	for (uint64_t done = 0; done < length;) {
		ssize_t count = pread(file->fd, (char *)buffer + done, length - done,
				      (off_t)(offset + done));

		if (count < 0)
			return error_errno(error, "cannot read it");
		if (!count)
			return error_set(error, "it is truncated");
		done += (uint64_t)count;
	}
	return 0;
}

bool file_is_regular(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode);
}

bool file_is_same(const char *path, const char *other_path)
{
	struct stat one, other;

	return path && other_path && !stat(path, &one) && !stat(other_path, &other) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool wait_to_retry(int fd, short event)
{
	struct pollfd wanted = { .fd = fd, .events = event };

	if (errno != EAGAIN)
		return errno == EINTR;
	return poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

int file_write_all(int fd, const void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count = write(fd, (const char *)buffer + done, length - done);

		if (count >= 0)
			done += (size_t)count;
		else if (!wait_to_retry(fd, POLLOUT))
			return -1;
	}
	return 0;
}

ssize_t file_read_some(int fd, void *buffer, size_t length)
{
	ssize_t count;

	do
		count = read(fd, buffer, length);
	while (count < 0 && wait_to_retry(fd, POLLIN));
	return count;
}

void file_read_start(const char *path, void *buffer, size_t length)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	file_read_some(fd, buffer, length);
	close(fd);
}

char *path_of_part(const char *name)
{
	char self[PATH_MAX] = "";

	/* The link is resolved already, and realpath() fails below a directory closed to the user. */
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		err(STATUS_FAILED, "cannot read /proc/self/exe");
	return format_text("%s/%s", dirname(self), name);
}

void strings_add_part(struct strings *argv, const char *name)
{
	char *path = path_of_part(name);

	strings_add(argv, path);
	free(path);
}

char *path_absolute(const char *path)
{
	char *directory = *path == '/' ? NULL : getcwd(NULL, 0);
	char *absolute = directory ? format_text("%s/%s", directory, path) : checked(strdup(path));

	free(directory);
	return absolute;
}

bool path_is_under(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	if (!strcmp(directory, "/"))
		return *path == '/';
	return !strncmp(path, directory, length) && (path[length] == '/' || !path[length]);
}

char *path_search(const char *name, const char *search_path, int rights)
{
	struct strings directories = { 0 };
	char *found = NULL;

	if (strchr(name, '/'))
		return file_is_regular(name) ? checked(strdup(name)) : NULL;
	strings_split(&directories, search_path, ":");
	for (size_t i = 0; !found && i < directories.count; i++) {
		char *path = format_text("%s/%s", directories.items[i], name);

		if (file_is_regular(path) && !access(path, rights))
			found = path;
		else
			free(path);
	}
	strings_free(&directories);
	return found;
}

char *read_all(int fd, size_t *size)
{
	struct text text;
	char block[65536];
	ssize_t count;

	text_open(&text);
	while ((count = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, (size_t)count, text.stream);
	if (fclose(text.stream) || count < 0) {
		free(text.data);
		return NULL;
	}
	if (size)
		*size = text.size;
	return text.data;
}

char *read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *data;

	if (fd < 0)
		return NULL;
	data = read_all(fd, size);
	close(fd);
	return data;
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int result = fd < 0 ? -1 : file_write_all(fd, text, strlen(text));

	if (fd >= 0)
		close(fd);
	return result;
}

char *read_first_line(const char *path)
{
	char *text = read_file(path, NULL);

	if (text)
		text[strcspn(text, "\n")] = '\0';
	return text;
}

/* The file that a write to @path reaches, which need not exist yet. NULL with errno if none. */
static char *output_target(const char *path)
{
	char *target = checked(strdup(path));

	for (int links = 0; links < MAXSYMLINKS; links++) {
		const char *slash = strrchr(target, '/'), *name = slash ? slash + 1 : target;
		char *parent = format_text("%.*s.", (int)(name - target), target);
		char *directory = realpath(parent, NULL), link[PATH_MAX] = "";
		bool is_link = readlink(target, link, sizeof(link) - 1) > 0;
		char *next = NULL;

		if (directory && *name)
			next = *link == '/' ?
				       checked(strdup(link)) :
				       format_text("%s/%s", directory, is_link ? link : name);
		free(directory);
		free(parent);
		free(target);
		target = next;
		if (!target || !is_link)
			return target;
	}
	free(target);
	errno = ELOOP;
	return NULL;
}

bool output_is_same(const char *path, const char *other_path)
{
	char *one = output_target(path), *other = output_target(other_path);
	bool same = file_is_same(path, other_path) || (one && other && !strcmp(one, other));

	free(one);
	free(other);
	/* Any number of outputs can be thrown away. */
	return same && !file_is_same(path, "/dev/null");
}

/* /dev/stdout and its like lead to a file that is open, and may hold output already. */
static bool names_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", strlen("/dev/std")) || path_is_under(path, "/dev/fd") ||
	       path_is_under(path, "/proc");
}

/* A file that does not exist yet counts as the regular one that it will be. */
static char *describe_destination(const char *path)
{
	struct stat file = { .st_mode = S_IFREG };
	char *target = !stat(path, &file) && S_ISDIR(file.st_mode) ? realpath(path, NULL) :
								     output_target(path);
	char *text = format_text("%o %ju %s", file.st_mode & S_IFMT, (uintmax_t)file.st_rdev,
				 target ?: "");

	free(target);
	return text;
}

int path_check_unchanged(const char *path, struct error *error)
{
	static struct strings seen; /* pairs: a path, and its destination */
	size_t i = 0;
	char *now;
	bool same;

	if (!path || names_descriptor(path))
		return 0;
	now = describe_destination(path);
	while (i < seen.count && strcmp(seen.items[i], path) != 0)
		i += 2;
	if (i == seen.count)
		strings_append(&seen, path, now);
	same = !strcmp(seen.items[i + 1], now);
	free(now);
	return same ? 0 : error_set(error, "%s no longer leads where it did at the start", path);
}

bool output_is_replaced(const char *path)
{
	return !names_descriptor(path) && (access(path, F_OK) || file_is_regular(path));
}

/* A new file beside @target, to take its place. Its name goes to *@draft, which the caller frees. */
static FILE *open_draft(const char *target, char **draft)
{
	*draft = format_text("%.*s/.pvflush-%08x", (int)(strrchr(target, '/') - target), target,
			     arc4random());
	return fopen(*draft, "wxe");
}

/* Only an attempt tells, since access() lets root write anywhere, even in /proc. */
static bool can_create(const char *path)
{
	char *target = output_target(path), *draft = NULL;
	FILE *stream = target ? open_draft(target, &draft) : NULL;

	if (stream) {
		fclose(stream);
		unlink(draft);
	}
	free(draft);
	free(target);
	return stream;
}

int output_check(const char *path, struct error *error)
{
	struct stat file;
	bool failed = true;

	if (stat(path, &file))
		failed = errno != ENOENT || !*path || !can_create(path);
	else if (S_ISDIR(file.st_mode))
		errno = EISDIR;
	else
		failed = access(path, W_OK);

	return failed ? error_usage(error, "cannot write %s: %m", path) :
			path_check_unchanged(path, error);
}

int socket_path_check(const char *path, struct error *error)
{
	struct stat file;

	if (!*path || strlen(path) > SOCKET_PATH_LIMIT)
		return error_usage(error, "a socket's path has 1 to %d bytes", SOCKET_PATH_LIMIT);
	if (!lstat(path, &file) && !S_ISSOCK(file.st_mode))
		return error_usage(error, "%s exists, and is no socket", path);
	return can_create(path) ? 0 : error_usage(error, "cannot make the socket %s: %m", path);
}

static bool write_stream(FILE *stream, const void *data, size_t size)
{
	bool written = fwrite(data, 1, size, stream) == size;

	return !fclose(stream) && written;
}

/* False once a signal has asked us to stop. */
static bool wait_for_reader(int fd)
{
	poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, READER_POLL_MS);
	if (!signals_stop_request())
		return true;
	errno = EINTR;
	return false;
}

/* It may be a pipe that nobody has opened, or reads, and signals may be held. */
static bool write_in_place(const char *path, const char *data, size_t size)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK |
		    (names_descriptor(path) ? O_APPEND : O_TRUNC);
	struct stat file;
	bool is_pipe = !stat(path, &file) && S_ISFIFO(file.st_mode);
	size_t done = 0;
	int fd;

	while ((fd = open(path, flags, 0666)) < 0)
		if (errno != ENXIO || !is_pipe || !wait_for_reader(-1))
			return false;
	while (done < size) {
		ssize_t count = write(fd, data + done, size - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno != EAGAIN || !wait_for_reader(fd))
			break;
	}
	return !close(fd) && done == size;
}

static int write_output(const char *path, const void *data, size_t size, struct error *error)
{
	char *target = output_is_replaced(path) ? output_target(path) : NULL, *draft = NULL;
	FILE *stream = target ? open_draft(target, &draft) : NULL;
	struct stat file;
	int failed = 0;

	if (stream) {
		if (!stat(target, &file))
			fchmod(fileno(stream), file.st_mode);
		if (!write_stream(stream, data, size) || rename(draft, target)) {
			failed = error_errno(error, "cannot write %s", path);
			unlink(draft);
		}
	} else {
		/* In a directory that is closed to us, a file can only be written in place. */
		bool in_place = !target || errno == EACCES || errno == EPERM || errno == EROFS;

		if (!in_place || !write_in_place(path, data, size))
			failed = error_errno(error, "cannot write %s", path);
	}
	free(draft);
	free(target);
	return failed;
}

int output_write(const char *path, const void *data, size_t size, struct error *error)
{
	if (path_check_unchanged(path, error))
		return error_prefix(error, "not saved");
	return write_output(path, data, size, error);
}

char *scratch_create(struct error *error)
{
	const char *wanted = getenv("TMPDIR");
	/* The lab has a /dev of its own, and would not see a directory in /dev/shm. */
	char *parent = path_absolute(wanted && *wanted && !path_is_under(wanted, "/dev") ? wanted :
											   "/tmp");
	char *directory = format_text("%s/pvflush-XXXXXX", parent);

	if (!mkdtemp(directory)) {
		error_errno(error, "cannot make a directory in %s", parent);
		free(directory);
		directory = NULL;
	}
	free(parent);
	return directory;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	remove(path);
	return 0;
}

void scratch_remove(char *directory)
{
	if (directory)
		nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	free(directory);
}
