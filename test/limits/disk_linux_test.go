package limits

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// volumeVariable names a folder on a volume of 64 MiB, in a test that has been run again to get one.
const volumeVariable = "ESCROWMQ_TEST_VOLUME"

// onVolume runs a test in a mount namespace of its own, where it has a small ext4 volume.
func onVolume(t *testing.T, test func(volume string)) {
	if volume := os.Getenv(volumeVariable); volume != "" {
		test(volume)
		return
	}
	t.Parallel()
	mounted := func(command ...string) *exec.Cmd {
		const script = `truncate -s 64M "$0.img" && mkfs.ext4 -q -m 0 "$0.img" && mkdir "$0" && mount -o loop "$0.img" "$0" &&
			export ` + volumeVariable + `="$0" && exec "$@"`
		return exec.CommandContext(t.Context(), "unshare", append([]string{"--mount", "sh", "-c", script, filepath.Join(t.TempDir(), "volume")}, command...)...)
	}
	if output, err := mounted("true").CombinedOutput(); err != nil {
		t.Skipf("needs to mount a file as a volume: %v: %s", err, output)
	}
	binary, err := rig.Binary()
	rig.Must(t, err)
	rerun := mounted(os.Args[0], "-test.run=^"+t.Name()+"$")
	rerun.Env = append(os.Environ(), "ESCROWMQ_BINARY="+binary)
	if output, err := rerun.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
}

func storeOn(volume string) rig.Settings {
	return quickChecks.With(rig.Settings{"storePathRootDir": filepath.Join(volume, "store"), "diskReserveBytes": strconv.Itoa(4 << 20)})
}

// freeze stops all writes to a volume for a second. It is thawed even if the test dies.
func freeze(t *testing.T, volume string) {
	t.Helper()
	if output, err := exec.Command("sh", "-c", `fsfreeze --freeze "$0" && sleep 1 && fsfreeze --unfreeze "$0"`, volume).CombinedOutput(); err != nil { //nolint:noctx // It must not be cut short.
		t.Fatalf("%v: %s", err, output)
	}
}

func wantHeldUp(t *testing.T, l *load.Load) {
	t.Helper()
	if !slices.ContainsFunc(l.Calls(), func(c load.Call) bool { return c.Ended.Sub(c.Began) > 500*time.Millisecond }) {
		t.Fatal("no call met the stall")
	}
}

func TestAStallOfASecondFailsNoSend(t *testing.T) {
	onVolume(t, func(volume string) {
		server, _ := startServer(t, storeOn(volume))
		l := load.Start(t, server.NameServerAddr, load.Options{Rest: time.Millisecond, Timers: true})
		awaitProgress(t, l)
		freeze(t, volume)
		finish(t, l, server)
		wantNoFailedCall(t, l)
		wantHeldUp(t, l)
	})
}

func TestAStallOfAMastersDiskLosesNothing(t *testing.T) {
	onVolume(t, func(volume string) {
		nameServer, brokers := startGroup(t, storeOn(volume), quickChecks, quickChecks)
		l := load.Start(t, nameServer, load.Options{Rest: time.Millisecond, Timers: true})
		awaitProgress(t, l)
		freeze(t, volume)
		contents := finish(t, l, brokers[0])
		wantHeldUp(t, l)
		load.WantConsumed(t, nameServer, load.Bodies(contents))
	})
}

// fill has another file take all of a volume but so many bytes, and returns the way to delete it.
func fill(t *testing.T, volume string, spare int64) (free func()) {
	t.Helper()
	file, err := os.Create(filepath.Join(volume, "filler"))
	rig.Must(t, err)
	var size int64
	for step := int64(1 << 20); step >= 1<<10; {
		if err := syscall.Fallocate(int(file.Fd()), 0, size, step); errors.Is(err, syscall.ENOSPC) {
			step /= 2
		} else {
			rig.Must(t, err)
			size += step
		}
	}
	if spare > 0 {
		rig.Must(t, file.Truncate(size-spare))
	}
	rig.Must(t, file.Close())
	return func() { rig.Must(t, os.Remove(file.Name())) }
}

// outlastFullDisk checks what clients see of a master while a volume of its group is full, and afterwards.
func outlastFullDisk(t *testing.T, nameServer string, master *rig.Server, owner string, fill func() (free func())) {
	client := wire.Dial(t, master.BrokerAddr)
	var accepted []string
	halves := make([]wire.Message, 500) // Their decisions need new blocks.
	for i := range halves {
		halves[i] = wire.Message{Topic: topic, Group: group, Body: fmt.Sprint("half-", i)}
		accepted = append(accepted, halves[i].Body)
	}
	open := client.SendHalves(halves...)
	send := func() error {
		body := fmt.Sprint(len(accepted), strings.Repeat("x", 2<<10))
		reply := client.Call(wire.Message{Topic: topic, Body: body}.Request())
		if reply.Code == protocol.Success {
			accepted = append(accepted, body)
		} else {
			wantRefusal(t, reply, protocol.Unavailable, "the disk of "+owner+" is nearly full")
		}
		return protocol.Refusal(reply)
	}

	free := fill()
	rig.Eventually(t, func() error {
		if send() == nil {
			return errors.New("sends are accepted")
		}
		return nil
	})
	for _, half := range open {
		client.Do(half.Commit())
	}
	load.WantConsumed(t, nameServer, accepted)
	client.Do(wire.WriteOffset(group, topic, 0, 1))
	if send() == nil {
		t.Fatal("a send was accepted on the full disk")
	}
	free()
	rig.Eventually(t, send)
}

func TestAVolumeThatSomethingElseFillsToTheBrim(t *testing.T) {
	onVolume(t, func(volume string) {
		server, _ := startServer(t, storeOn(volume))
		outlastFullDisk(t, server.NameServerAddr, server, rig.BrokerName, func() func() { return fill(t, volume, 0) })
		if info, err := os.Stat(filepath.Join(server.StoreDir, "cushion")); err != nil || info.Size() == 0 {
			t.Errorf("no space is set aside for the next time: %v", err)
		}
		rig.Must(t, server.Stop())
	})
}

func TestASlaveWithAShortDiskStopsSendsAndNotItself(t *testing.T) {
	onVolume(t, func(volume string) {
		nameServer, brokers := startGroup(t, quickChecks, storeOn(volume))
		outlastFullDisk(t, nameServer, brokers[0], "the slave 1 of "+rig.BrokerName, func() func() { return fill(t, volume, 3<<20) })
		rig.Must(t, brokers[1].Stop())
	})
}
