// SPDX-License-Identifier: GPL-2.0-only
/* In a guest: asks of the working directory what programs commonly ask of a file system, as TAP. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define TEXT "content"
#define HOLE (1L << 33)

static int create(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT | O_EXCL, 0644);

	return write(fd, TEXT, sizeof(TEXT)) == sizeof(TEXT) ? fd : -1;
}

static bool holds(int fd, off_t offset, const char *text)
{
	char found[64] = "";

	return pread(fd, found, strlen(text), offset) > 0 && !strcmp(found, text);
}

static bool shared_mapping(void)
{
	int fd = create("mapped");
	char *map = mmap(NULL, sizeof(TEXT), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return false;
	*map = 'C';
	return !msync(map, sizeof(TEXT), MS_SYNC) && !munmap(map, sizeof(TEXT)) && !close(fd) &&
	       holds(open("mapped", O_RDONLY), 0, "Content");
}

static bool whole_file_locks(void)
{
	int holder = create("flocked"), rival = open("flocked", O_RDWR);

	return !flock(holder, LOCK_EX) && flock(rival, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK &&
	       !close(holder) && !flock(rival, LOCK_EX);
}

static bool record_locks(void)
{
	struct flock first = { .l_type = F_WRLCK, .l_len = 1 };
	struct flock second = { .l_type = F_WRLCK, .l_start = 1, .l_len = 1 };
	int holder = create("locked"), rival = open("locked", O_RDWR);

	return !fcntl(holder, F_SETLKW, &first) && fcntl(rival, F_OFD_SETLK, &first) &&
	       errno == EAGAIN && !fcntl(rival, F_OFD_SETLKW, &second);
}

static bool attributes(void)
{
	int fd = create("tagged");
	char value[8] = "";

	return !fsetxattr(fd, "user.tag", "blue", 4, 0) &&
	       getxattr("tagged", "user.tag", value, sizeof(value)) == 4 &&
	       !strcmp(value, "blue") && flistxattr(fd, NULL, 0) > 0 &&
	       !fremovexattr(fd, "user.tag");
}

static bool links(void)
{
	struct stat one, other;

	return create("linked") >= 0 && !link("linked", "hard") && !symlink("hard", "soft") &&
	       !stat("linked", &one) && !stat("soft", &other) && one.st_ino == other.st_ino &&
	       one.st_nlink == 2;
}

static bool renames(void)
{
	int replaced = create("old");

	return !close(create("new")) && !rename("new", "old") && holds(replaced, 0, TEXT) &&
	       !mkdir("from", 0755) && !rename("old", "from/file") && !rename("from", "to") &&
	       holds(open("to/file", O_RDONLY), 0, TEXT);
}

static bool careful_renames(void)
{
	struct stat file;

	return create("left") >= 0 && !mkdir("right", 0755) &&
	       !renameat2(AT_FDCWD, "left", AT_FDCWD, "right", RENAME_EXCHANGE) &&
	       !stat("left", &file) && S_ISDIR(file.st_mode) &&
	       !renameat2(AT_FDCWD, "right", AT_FDCWD, "free", RENAME_NOREPLACE);
}

/* Programs expect EOPNOTSUPP of some file systems, and then unlink a named file instead. */
static bool nameless_files(void)
{
	int fd = open(".", O_TMPFILE | O_RDWR, 0600);

	return fd < 0 ? errno == EOPNOTSUPP : write(fd, "x", 1) == 1 && holds(fd, 0, "x");
}

static bool unlinked_files(void)
{
	int fd = create("unlinked");
	struct stat file;

	return !unlink("unlinked") && !ftruncate(fd, 4) && pwrite(fd, "x", 1, 4) == 1 &&
	       !fstat(fd, &file) && !file.st_nlink && file.st_size == 5 && holds(fd, 0, "contx");
}

static bool sockets(void)
{
	struct sockaddr_un name = { AF_UNIX, "socket" };
	int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);

	return !bind(server, (struct sockaddr *)&name, sizeof(name)) && !listen(server, 1) &&
	       !connect(client, (struct sockaddr *)&name, sizeof(name));
}

static bool fifos(void)
{
	char byte = 0;

	return !mkfifo("fifo", 0644) && write(open("fifo", O_RDWR), "x", 1) == 1 &&
	       read(open("fifo", O_RDONLY), &byte, 1) == 1 && byte == 'x';
}

static bool times(void)
{
	const struct timespec given[] = { { 1000000000, 1 }, { 1234567890, 123456789 } };
	struct stat file;

	return !close(create("dated")) && !utimensat(AT_FDCWD, "dated", given, 0) &&
	       !stat("dated", &file) && !memcmp(&file.st_mtim, &given[1], sizeof(given[1]));
}

static bool modes(void)
{
	struct stat file;

	umask(0);
	return !mkdir("open", 0777) && !stat("open", &file) && file.st_mode == (S_IFDIR | 0777) &&
	       !chmod("open", 01750) && !stat("open", &file) && file.st_mode == (S_IFDIR | 01750);
}

static bool sparse_files(void)
{
	int fd = create("sparse");
	struct stat file;

	return pwrite(fd, "end", 3, HOLE) == 3 && !fsync(fd) && !fstat(fd, &file) &&
	       file.st_size == HOLE + 3 && file.st_blocks < 10000 && holds(fd, HOLE, "end") &&
	       !unlink("sparse");
}

static bool reserved_space(void)
{
	int fd = create("reserved");

	return !posix_fallocate(fd, 0, 65536) && lseek(fd, 0, SEEK_END) == 65536;
}

static bool appending(void)
{
	int fd = create("log");

	return write(open("log", O_WRONLY | O_APPEND), "more", 4) == 4 &&
	       holds(fd, sizeof(TEXT), "more");
}

static bool syncing(void)
{
	return !fdatasync(create("synced")) && !fsync(open(".", O_RDONLY));
}

static bool free_space(void)
{
	struct statvfs space;

	return !statvfs(".", &space) && space.f_bavail && space.f_blocks >= space.f_bavail;
}

static bool programs(void)
{
	static const char script[] = "#!/bin/sh\nexit 7\n";
	int fd = open("program", O_WRONLY | O_CREAT, 0755);
	int status;

	if (write(fd, script, strlen(script)) < 0 || close(fd))
		return false;
	if (!fork()) {
		execl("./program", "program", (char *)NULL);
		_exit(EXIT_FAILURE);
	}
	return wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 7;
}

int main(void)
{
	static const struct {
		const char *name;
		bool (*works)(void);
	} checks[] = {
		{ "a shared, writable mapping", shared_mapping },
		{ "flock", whole_file_locks },
		{ "record locks", record_locks },
		{ "extended attributes", attributes },
		{ "hard and symbolic links", links },
		{ "rename", renames },
		{ "rename with flags", careful_renames },
		{ "O_TMPFILE, or its usual refusal", nameless_files },
		{ "an open file without a name", unlinked_files },
		{ "a socket", sockets },
		{ "a FIFO", fifos },
		{ "times, to the nanosecond", times },
		{ "modes", modes },
		{ "a sparse file of 8 GiB", sparse_files },
		{ "posix_fallocate", reserved_space },
		{ "O_APPEND", appending },
		{ "fsync of a file and a directory", syncing },
		{ "statfs", free_space },
		{ "a new program runs", programs },
	};
	size_t count = sizeof(checks) / sizeof(checks[0]);

	for (size_t i = 0; i < count; i++) {
		errno = 0;
		if (checks[i].works())
			printf("ok %zu - works: %s\n", i + 1, checks[i].name);
		else
			printf("not ok %zu - works: %s: %m\n", i + 1, checks[i].name);
	}
	printf("1..%zu\n", count);
	return 0;
}
