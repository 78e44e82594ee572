// SPDX-License-Identifier: GPL-2.0-only
/* Uses the two parts of glibc that it opens only at run time. See ../copy.test. */
#include <iconv.h>
#include <pthread.h>
#include <stdio.h>

static void *leave(void *result)
{
	pthread_exit(result);
}

int main(void)
{
	char latin[] = "\xfc", unicode[8] = "", *from = latin, *to = unicode;
	size_t from_size = 1, to_size = sizeof(unicode) - 1;
	pthread_t thread;
	void *result;

	if (pthread_create(&thread, NULL, leave, "joined") || pthread_join(thread, &result))
		return 1;
	iconv(iconv_open("UTF-8", "ISO-8859-15"), &from, &from_size, &to, &to_size);
	printf("%s %s\n", (const char *)result, unicode);
	return 0;
}
