#include "record/stacks/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/sandbox.h"
#include "base/text.h"
#include "elf/mapped_file.h"
#include "unwind/read.h"

enum {
	PIPE_SIZE = 1 << 20, /* the most that needs no privilege */
	/* Stacks wait for it, also on a busy host. But it must not hold up the loop. */
	CHILD_PRIORITY = -10,
};

struct message {
	struct iovec data;
	struct msghdr header;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void message_init(struct message *message, const struct table_request *request)
{
	*message = (struct message){
		.data = { (void *)request, sizeof(*request) },
		.header = { .msg_iov = &message->data,
			    .msg_iovlen = 1,
			    .msg_control = message->control,
			    .msg_controllen = sizeof(message->control) },
	};
}

static const char *explain_unopened(int code)
{
	switch (code) {
	case EACCES:
		return "opening another user's files takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	case EPERM:
		return "opening a deleted library takes CAP_CHECKPOINT_RESTORE";
	case ESTALE:
		return "it was written to after it was mapped";
	default:
		return "it was gone before it could be opened";
	}
}

/* All 64-bit processes have the same vdso. */
static Elf *open_vdso(size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const void *own = (const void *)getauxval(AT_SYSINFO_EHDR);

	return own ? elf_memory(xmemdup(own, size), size) : NULL;
}

static enum reply_kind make_table(struct table_request *request, struct rule_table **table,
				  struct error *err)
{
	bool is_vdso = text_equal(request->path, "[vdso]");
	int fd = -1;

	request->mapping.path = request->path;
	if (!is_vdso)
		fd = mapped_file_open(&request->mapping, request->mapped_unix_ns,
				      request->neighbours, request->nr_neighbours);
	if (fd < 0 && !is_vdso) {
		fail(err, "%s", explain_unopened(errno));
		return REPLY_NOT_OPENED;
	}

	struct stat status = { 0 };
	void *bytes = is_vdso || fstat(fd, &status) < 0 ?
			      MAP_FAILED :
			      mmap(NULL, status.st_size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_NORESERVE, fd, 0);

	auto_close(&fd);
	if (sandbox_enter((struct sandbox_limits){ request->seconds, PARSE_HEAP_BYTES }, err) < 0)
		return REPLY_REFUSED;
	elf_version(EV_CURRENT);
	*table = rules_read(is_vdso		? open_vdso(request->mapping.len) :
			    bytes != MAP_FAILED ? elf_memory(bytes, status.st_size) :
						  NULL,
			    NULL, err);
	return *table ? REPLY_TABLE : REPLY_REFUSED;
}

static void answer(struct table_request *request, int pipe_fd)
{
	struct rule_table *table = NULL;
	struct error err = { 0 };
	struct table_reply reply = { .kind = make_table(request, &table, &err) };

	reply.size = table ? table->size : 0;
	memcpy(reply.reason, err.message, sizeof(reply.reason) - 1);
	if (file_write_all(pipe_fd, &reply, sizeof(reply)) == 0 && table)
		file_write_all(pipe_fd, table->header, table->size);
}

static void tie_to_parent(pid_t parent, const char *name)
{
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
}

static void serve(int socket_fd)
{
	/* A terminal or a service manager signals us all, and the last stacks still need tables. */
	static const int ignored[] = { SIGHUP, SIGINT, SIGTERM, SIGCHLD };
	struct table_request request;
	struct message message;
	pid_t self = getpid();

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	setpriority(PRIO_PROCESS, 0, CHILD_PRIORITY);
	close_other_descriptors(&socket_fd, 1);
	for (;;) {
		AUTO_CLOSE int pipe_fd = -1;

		message_init(&message, &request);
		if (TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message.header, 0)) <= 0 ||
		    !CMSG_FIRSTHDR(&message.header))
			return;
		memcpy(&pipe_fd, CMSG_DATA(CMSG_FIRSTHDR(&message.header)), sizeof(pipe_fd));
		if (fork() != 0)
			continue;
		tie_to_parent(self, "cgrec-parse");
		close(socket_fd);
		answer(&request, pipe_fd);
		return;
	}
}

pid_t child_start(int *socket_fd)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	pid_t parent = getpid(), pid = fork();

	if (pid == 0) {
		tie_to_parent(parent, "cgrec-unwind");
		serve(theirs);
		/* Not _exit(): a sanitizer's wrapper would make calls that the sandbox refuses. */
		syscall(SYS_exit_group, EXIT_SUCCESS);
	}
	if (pid > 0)
		*socket_fd = TAKE_FD(ours);
	return pid;
}

int child_ask(int socket_fd, const struct table_request *request)
{
	struct message message;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0], theirs = ends[1];

	message_init(&message, request);

	struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);

	control->cmsg_level = SOL_SOCKET;
	control->cmsg_type = SCM_RIGHTS;
	control->cmsg_len = CMSG_LEN(sizeof(theirs));
	memcpy(CMSG_DATA(control), &theirs, sizeof(theirs));
	fcntl(ours, F_SETPIPE_SZ, PIPE_SIZE);
	fcntl(ours, F_SETFL, O_NONBLOCK);
	if (sendmsg(socket_fd, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return -1;
	return TAKE_FD(ours);
}
