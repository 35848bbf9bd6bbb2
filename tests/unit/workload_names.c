/* Every way in which systemd, the runtimes and the schedulers name a cgroup. */
#include <setjmp.h>

#include "analyze/cgroups/workload.h"
#include "base/text.h"
#include "base/vector.h"

/* Last, since it defines fail() as a macro. */
#include <cmocka.h>

#define SHORT "3f9a1b2c4d5e"
#define ID SHORT "6f708192a3b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8"
#define OUTER "77c1aaaabbbbccccddddeeeeffff000011112222333344445555666677778888"
#define UID "0a1b2c3d-1111-4222-8333-444455556666"
#define UID_ "0a1b2c3d_1111_4222_8333_444455556666"
#define HASH "0123456789abcdef0123456789abcdef"
#define USER "/user.slice/user-1000.slice/user@1000.service"
#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_ ".slice"
#define IN_POD "pod:0a1b2c3d/" SHORT

/* What is left out must be NULL, except that the unit is checked only where it is given. */
struct example {
	const char *path, *label;
	const char *unit, *id, *container, *uid, *pod, *namespace;
};

#define IS(path_, ...)                              \
	{                                           \
		.path = path_, .label = __VA_ARGS__ \
	}

static const struct example systemd[] = {
	IS("/", NULL),
	IS("/odd/name with spaces", NULL),
	IS("/odd/.service", NULL),
	IS("/system.slice", "system.slice", .unit = "system.slice"),
	IS("/system.slice/cron.service", "cron.service", .unit = "cron.service"),
	IS("//system.slice//cron.service/", "cron.service", .unit = "cron.service"),
	IS("/system.slice/cron.service/a/b", "cron.service/a/b", .unit = "cron.service"),
	IS("/system.slice/plain", "system.slice/plain", .unit = "system.slice"),
	IS("/system.slice/system-ceph\\x2dosd.slice", "system-ceph-osd.slice"),
	IS("/system.slice/system-ceph\\x2dosd.slice/ceph-osd@3.service", "ceph-osd@3.service"),
	IS("/a.slice/a-b.slice/a-b-c.slice", "a-b-c.slice", .unit = "a-b-c.slice"),
	IS("/init.scope", "init.scope", .unit = "init.scope"),
	IS("/user.slice/user-1000.slice/session-4.scope", "session-4.scope"),
	IS(USER "/app.slice/sync.service", "user@1000.service/sync.service",
	   .unit = "sync.service"),
	IS(USER "/app.slice/app-gnome-org.example.Editor-811.scope",
	   "user@1000.service/app-gnome-org.example.Editor-811.scope"),
	IS(USER "/app.slice/app-my\\x2dmail@7f.service",
	   "user@1000.service/app-my-mail@7f.service"),
	IS("/system.slice/srv-data.mount", "srv-data.mount", .unit = "srv-data.mount"),
	IS("/system.slice/ssh.socket", "ssh.socket", .unit = "ssh.socket"),
	IS("/system.slice/dev-sda2.swap", "dev-sda2.swap", .unit = "dev-sda2.swap"),
	IS("/system.slice/run-u42.service", "run-u42.service"),
	IS("/system.slice/run-p81-i82.scope", "run-p81-i82.scope"),
	IS("/system.slice/_cpu.service", "cpu.service", .unit = "cpu.service"),
	IS("/system.slice/__x.service", "_x.service"),
	IS("/system.slice/caf\\xc3\\xa9\\x5cx41.service", "café\\x41.service"),
	IS("/system.slice/a\\x00\\xg1\\x4.service", "a\\x00\\xg1\\x4.service"),
	IS("/machine.slice/machine-build\\x2d1.scope", "machine:build-1", .container = "build-1",
	   .unit = "machine-build-1.scope"),
	IS("/machine.slice/machine-web.scope/supervisor", "nspawn:web"),
	IS("/machine.slice/systemd-nspawn@web.service/payload", "machine:web", .container = "web",
	   .unit = "systemd-nspawn@web.service"),
	IS("/machine.slice/systemd-nspawn@web.service/supervisor", "nspawn:web"),
};

static const struct example docker_and_containerd[] = {
	IS("/docker", NULL),
	IS("/docker/" ID, "docker:" SHORT, .id = ID),
	IS("/docker/" ID "0", NULL),
	IS("/docker/" SHORT, NULL),
	IS("/docker/" ID "/worker/1", "docker:" SHORT "/worker/1", .id = ID),
	IS("/docker/" OUTER "/docker/" ID, "docker:" SHORT, .id = ID),
	IS("/own-parent/" ID, "container:" SHORT, .id = ID),
	IS("/system.slice/docker-" ID ".scope", "docker:" SHORT, .id = ID,
	   .unit = "docker-" ID ".scope"),
	IS("/system.slice/docker.service", "docker.service"),
	IS(USER "/user.slice/docker-" ID ".scope", "docker:" SHORT, .id = ID),
	IS("/docker/buildkit/k2x8q", "buildkit:k2x8q", .container = "k2x8q"),
	IS("/default/redis", "containerd:redis", .container = "redis"),
	IS("/default/" ID, "containerd:" SHORT, .id = ID),
	IS("/jobs/default/redis", NULL),
	IS("/system.slice/nerdctl-" ID ".scope", "nerdctl:" SHORT, .id = ID),
	IS("/system.slice/containerd.service/kubepods-burstable-pod" UID_
	   ".slice:cri-containerd:" ID,
	   IN_POD, .id = ID, .uid = UID, .unit = "containerd.service"),
};

static const struct example crio[] = {
	IS(BURSTABLE "/crio-" ID ".scope", IN_POD, .id = ID, .uid = UID),
	IS(BURSTABLE "/crio-" ID ".scope/container", IN_POD, .id = ID, .uid = UID,
	   .unit = "crio-" ID ".scope"),
	IS(BURSTABLE "/crio-" ID ".scope/containers", IN_POD "/containers", .id = ID, .uid = UID),
	IS("/kubepods/pod" UID "/crio-" ID, IN_POD, .id = ID, .uid = UID),
	IS("/crio/crio-" ID, "crio:" SHORT, .id = ID),
	IS("/system.slice/crio-conmon-" ID ".scope", "conmon:" SHORT),
	IS("/kubepods/pod" UID "/crio-conmon-" ID, "pod:0a1b2c3d/conmon:" SHORT, .uid = UID),
};

static const struct example podman[] = {
	IS("/machine.slice/libpod-" ID ".scope", "podman:" SHORT, .id = ID),
	IS("/machine.slice/libpod-" ID ".scope/container", "podman:" SHORT, .id = ID),
	IS("/libpod_parent/libpod-" ID, "podman:" SHORT, .id = ID),
	IS("/machine.slice/libpod-conmon-" ID ".scope", "conmon:" SHORT),
	IS("/libpod_parent/conmon", NULL),
	IS("/machine.slice/machine-libpod_pod_" OUTER ".slice/libpod-" ID ".scope",
	   "pod:77c1aaaa/" SHORT, .id = ID, .uid = OUTER),
	IS("/libpod_parent/" OUTER, "pod:77c1aaaa", .uid = OUTER),
	IS("/libpod_parent/" OUTER "/conmon", "pod:77c1aaaa/conmon", .uid = OUTER),
	IS("/libpod_parent/" OUTER "/libpod-" ID, "pod:77c1aaaa/" SHORT, .id = ID, .uid = OUTER),
	IS("/own-parent/" OUTER "/libpod-" ID, "pod:77c1aaaa/" SHORT, .id = ID, .uid = OUTER),
	IS(USER "/user.slice/libpod-" ID ".scope", "podman:" SHORT, .id = ID),
	IS(USER "/user.slice/user-libpod_pod_" OUTER ".slice/libpod-" ID ".scope",
	   "pod:77c1aaaa/" SHORT, .id = ID, .uid = OUTER),
	IS("/system.slice/web.service/libpod-payload-" ID, "podman:" SHORT, .id = ID,
	   .unit = "web.service"),
	IS("/system.slice/web.service/runtime", "web.service/runtime"),
	IS("/user.slice/podman-5120.scope", "podman-5120.scope"),
	IS("/user.slice/podman-pause-1a2b3c4d.scope", "podman-pause-1a2b3c4d.scope"),
	IS("/user.slice/rootless-netns-1a2b3c4d.scope", "rootless-netns-1a2b3c4d.scope"),
};

static const struct example kubernetes[] = {
	IS("/kubepods/burstable", NULL),
	IS("/kubepods/pod" UID, "pod:0a1b2c3d", .uid = UID),
	IS("/kubepods/burstable/pod" UID "/" ID, IN_POD, .id = ID, .uid = UID),
	IS("/kubepods/besteffort/pod" HASH, "pod:01234567", .uid = HASH),
	IS("/kubepods.slice/kubepods-pod" UID_ ".slice", "pod:0a1b2c3d", .uid = UID),
	IS(BURSTABLE "/cri-containerd-" ID ".scope", IN_POD, .id = ID, .uid = UID),
	IS(BURSTABLE "/docker-" ID ".scope", IN_POD, .id = ID, .uid = UID),
	IS("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" HASH ".slice",
	   "pod:01234567", .uid = HASH),
	IS("/system.slice/docker-" OUTER ".scope/kubelet.slice/kubelet-kubepods.slice/"
	   "kubelet-kubepods-besteffort.slice/kubelet-kubepods-besteffort-pod" UID_ ".slice/"
	   "cri-containerd-" ID ".scope",
	   IN_POD, .id = ID, .uid = UID),
	IS("/system.slice/docker-" OUTER ".scope/system.slice/containerd.service",
	   "docker:77c1aaaabbbb/containerd.service", .id = OUTER, .unit = "containerd.service"),
	IS("/docker/" OUTER "/kubelet/kubepods/besteffort/pod" UID "/" ID, IN_POD, .id = ID,
	   .uid = UID),
	IS("/docker/" OUTER "/kubelet/kubepods/pod" UID, "pod:0a1b2c3d", .id = OUTER, .uid = UID),
};

static const struct example machines[] = {
	IS("/lxc.payload.web", "lxc:web", .container = "web"),
	IS("/lxc.payload.web-1/.lxc", "lxc:web-1/.lxc", .container = "web-1"),
	IS("/lxc.payload.web/system.slice/cron.service", "lxc:web/cron.service", .container = "web",
	   .unit = "cron.service"),
	IS("/lxc.payload.shop_web", "lxc:shop_web", .container = "shop_web"),
	IS("/lxc.monitor.web", "lxc-monitor:web"),
	IS("/lxc.monitor/web", "lxc-monitor:web"),
	IS("/lxc.pivot", NULL),
	IS("/user.slice/lxc-my-web-0.scope", "lxc:my-web", .container = "my-web"),
	IS("/lxc/web", "lxc:web", .container = "web"),
	IS("/lxc.payload/web", "lxc:web", .container = "web"),
	IS("/machine.slice/machine-qemu\\x2d1\\x2dweb\\x2dvm.scope", "qemu:web-vm",
	   .container = "web-vm", .unit = "machine-qemu-1-web-vm.scope"),
	IS("/machine.slice/machine-qemu\\x2d7\\x2ddb.scope/libvirt/vcpu0", "qemu:db/vcpu0",
	   .container = "db"),
	IS("/machine.slice/machine-prod.slice/machine-qemu\\x2d7\\x2ddb.scope/emulator",
	   "qemu:db/emulator", .container = "db"),
	IS("/machine.slice/machine-lxc\\x2d812\\x2ddb.scope", "lxc:db", .container = "db"),
	IS("/machine/qemu-7-db.libvirt-qemu/emulator", "qemu:db/emulator", .container = "db"),
	IS("/machine/prod.partition/lxc-812-db.libvirt-lxc", "lxc:db", .container = "db"),
};

static const struct example schedulers[] = {
	IS("/nomad.slice/share.slice/" UID ".api.scope", "nomad:0a1b2c3d/api", .container = "api",
	   .uid = UID),
	IS("/nomad.slice/reserve.slice/" UID ".api.v2.scope", "nomad:0a1b2c3d/api.v2",
	   .container = "api.v2", .uid = UID),
	IS("/nomad.slice/" UID ".api.scope", "nomad:0a1b2c3d/api", .container = "api", .uid = UID),
	IS("/nomad/" UID ".api", "nomad:0a1b2c3d/api", .container = "api", .uid = UID),
	IS("/ecs/" HASH "/" ID, "ecs:01234567/" SHORT, .id = ID, .uid = HASH),
	IS("/ecstasks.slice/ecstasks-" HASH ".slice/docker-" ID ".scope", "ecs:01234567/" SHORT,
	   .id = ID, .uid = HASH),
	IS("/slurm/uid_1000/job_42/step_batch/task_0", "slurm:42/step_batch/task_0",
	   .container = "42"),
	IS("/system.slice/slurmstepd.scope/job_42/step_0/user/task_0",
	   "slurm:42/step_0/user/task_0", .container = "42", .unit = "slurmstepd.scope"),
	IS("/system.slice/n1_slurmstepd.scope/job_42/step_0/slurm", "slurm:42/step_0/slurm",
	   .container = "42"),
	IS("/system.slice/slurmstepd.scope/s8ABC123DEF400/step_0", "slurm:s8ABC123DEF400/step_0",
	   .container = "s8ABC123DEF400"),
	IS("/system.slice/slurmstepd.scope/system", "slurmstepd.scope/system"),
};

static void expect(const char *path, const char *what, const char *got, const char *wanted)
{
	if (got != wanted && !text_equal(got, wanted))
		fail_msg("%s: %s is %s, not %s", path, what, got ?: "NULL", wanted ?: "NULL");
}

static void check(const struct name_book *book, const struct example *examples, size_t count)
{
	for (const struct example *e = examples; e < examples + count; e++) {
		SCOPED(workload_release) struct workload got = workload_of(book, e->path);

		expect(e->path, "label", got.label, e->label);
		expect(e->path, "container_id", got.container_id, e->id);
		expect(e->path, "container", got.container, e->container);
		expect(e->path, "pod_uid", got.pod_uid, e->uid);
		expect(e->path, "pod", got.pod, e->pod);
		expect(e->path, "namespace", got.namespace, e->namespace);
		if (e->unit || !e->label)
			expect(e->path, "systemd_unit", got.systemd_unit, e->unit);
		assert_int_equal(!got.container_label, !e->id && !e->container);
		assert_int_equal(!got.pod_label, !e->uid && !e->pod);
	}
}

#define CHECK(book, examples) check(book, examples, ARRAY_SIZE(examples))

static void paths_alone(void **state)
{
	AUTO(name_book_free) struct name_book *book = name_book_new();

	(void)state;
	CHECK(book, systemd);
	CHECK(book, docker_and_containerd);
	CHECK(book, crio);
	CHECK(book, podman);
	CHECK(book, kubernetes);
	CHECK(book, machines);
	CHECK(book, schedulers);
}

/* Takes "key=value,key=value". */
static void save(struct name_book *book, const char *pairs)
{
	AUTO_FREE char *body = xstrdup(pairs);

	for (char *c = body; *c; c++)
		if (*c == '=' || *c == ',')
			*c = '\0';
	name_book_add(book, &(struct note){ .body = cursor_over(body, strlen(pairs) + 1, false) });
}

#define API .uid = UID, .pod = "api-7d9c", .namespace = "shop"

static void saved_names_join_the_path(void **state)
{
	static const struct example examples[] = {
		IS(BURSTABLE, "shop/api-7d9c", API),
		IS(BURSTABLE "/crio-" ID ".scope", "shop/api-7d9c/server", .id = ID,
		   .container = "server", API),
		IS(BURSTABLE "/crio-" ID ".scope/gc", "shop/api-7d9c/server/gc", .id = ID,
		   .container = "server", API),
		IS(BURSTABLE "/crio-" OUTER ".scope", "shop/api-7d9c/77c1aaaabbbb", .id = OUTER,
		   API),
		IS(BURSTABLE "/crio-conmon-" ID ".scope", "shop/api-7d9c/conmon:server", API),
		IS("/crio/crio-" ID, "shop/api-7d9c/server", .id = ID, .container = "server", API),
		IS("/kubepods/pod" HASH "/" ID, "pod:01234567/server", .id = ID,
		   .container = "server", .uid = HASH),
	};
	AUTO(name_book_free) struct name_book *book = name_book_new();

	(void)state;
	save(book, "pod_uid=" UID ",pod=api-7d9c,namespace=shop");
	save(book, "container_id=" ID ",pod_uid=" UID ",container=server,pod=");
	CHECK(book, examples);
}

static void a_container_outside_pods_goes_by_its_name(void **state)
{
	static const struct example examples[] = {
		IS("/docker/" ID, "web", .id = ID, .container = "web"),
		IS("/docker/" ID "/init.scope", "web/init.scope", .id = ID, .container = "web"),
		IS("/docker/" ID "/docker/" OUTER, "docker:77c1aaaabbbb", .id = OUTER),
		IS("/machine.slice/libpod-conmon-" ID ".scope", "conmon:web"),
	};
	AUTO(name_book_free) struct name_book *book = name_book_new();

	(void)state;
	save(book, "container_id=" ID ",container=web");
	CHECK(book, examples);
}

static void depth_has_no_limit(void **state)
{
	enum { DEPTH = 20000 };
	AUTO(name_book_free) struct name_book *book = name_book_new();
	SCOPED(vector_release) byte_vector path = { 0 };

	(void)state;
	vector_append(&path, "/lxc/web", strlen("/lxc/web"));
	for (int i = 0; i < DEPTH; i++)
		vector_append(&path, "/a.slice/b.scope", strlen("/a.slice/b.scope"));
	vector_add(&path, '\0');

	SCOPED(workload_release) struct workload got = workload_of(book, path.items);

	assert_string_equal(got.container_label, "lxc:web");
	assert_int_equal(strlen(got.label), strlen("lxc:web") + DEPTH * strlen("/b.scope"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_alone),
		cmocka_unit_test(saved_names_join_the_path),
		cmocka_unit_test(a_container_outside_pods_goes_by_its_name),
		cmocka_unit_test(depth_has_no_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
