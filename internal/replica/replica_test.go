package replica

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
)

var (
	aTopic   = &record.Topic{Topic: protocol.Topic{Name: "t", WriteQueues: 1}}
	aMessage = &record.Message{Message: message.Message{Topic: "t", Body: make([]byte, 1000)}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// slowDisk counts the syncs of the log, and makes each take a while.
type slowDisk struct {
	*simdisk.Disk
	syncs, latency atomic.Int64
}

type slowFile struct {
	vfs.File
	disk *slowDisk
}

func (d *slowDisk) Open(path string) (vfs.File, error) {
	file, err := d.Disk.Open(path)
	return slowFile{file, d}, err
}

func (f slowFile) Sync() error {
	f.disk.syncs.Add(1)
	time.Sleep(time.Duration(f.disk.latency.Load()))
	return f.File.Sync()
}

func openOn(t *testing.T, disk vfs.FS, segmentBytes int64) *Replica {
	r, err := Open(Config{Disk: disk, Dir: "/s", SegmentBytes: segmentBytes, MayFound: true, Now: time.Now, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	return r
}

// running gives a test a replica that runs on a fake clock.
func running(t *testing.T, test func(t *testing.T, r *Replica, disk *slowDisk, ended <-chan error)) {
	synctest.Test(t, func(t *testing.T) {
		disk := &slowDisk{Disk: simdisk.New()}
		r, ended := openOn(t, disk, 1<<30), make(chan error, 1)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			ended <- r.Run(ctx)
			close(ended)
		}()
		must(t, r.Write(Prompt, aTopic))
		time.Sleep(2 * lazyDelay)
		disk.syncs.Store(0)
		test(t, r, disk, ended)
		cancel()
		must(t, <-ended)
	})
}

func submit(r *Replica, urgency Urgency) <-chan error {
	result := make(chan error, 1)
	r.Submit(record.Append(nil, aMessage), urgency, func(_ []state.Outcome, err error) { result <- err })
	return result
}

func TestWritesThatArriveDuringASyncShareTheNext(t *testing.T) {
	running(t, func(t *testing.T, r *Replica, disk *slowDisk, _ <-chan error) {
		disk.latency.Store(int64(5 * time.Millisecond))
		start, last := time.Now(), submit(r, Prompt)
		synctest.Wait()
		for range 100 {
			last = submit(r, Prompt)
		}
		must(t, <-last)
		if disk.syncs.Load() != 2 || time.Since(start) != 10*time.Millisecond {
			t.Errorf("%d syncs in %v", disk.syncs.Load(), time.Since(start))
		}
	})
}

func TestALazyWriteRidesAlongOrGoesSoon(t *testing.T) {
	running(t, func(t *testing.T, r *Replica, disk *slowDisk, _ <-chan error) {
		start := time.Now()
		submit(r, Lazy)
		synctest.Wait()
		must(t, <-submit(r, Prompt))
		must(t, <-submit(r, Lazy))
		if disk.syncs.Load() != 2 || time.Since(start) != lazyDelay {
			t.Errorf("%d syncs in %v", disk.syncs.Load(), time.Since(start))
		}
	})
}

func TestWritersHearOfAStalledDiskBeforeStockClientsGiveUp(t *testing.T) {
	running(t, func(t *testing.T, r *Replica, disk *slowDisk, _ <-chan error) {
		disk.latency.Store(int64(time.Second))
		must(t, <-submit(r, Prompt))

		disk.latency.Store(int64(time.Minute))
		start := time.Now()
		if err := <-submit(r, Prompt); !errors.Is(err, ErrOverdue) || time.Since(start) > 2500*time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if err := <-submit(r, Prompt); !errors.Is(err, ErrStalled) {
			t.Errorf("got %v", err)
		}
		disk.latency.Store(0)
		time.Sleep(time.Minute)
		must(t, <-submit(r, Prompt))
		if _, end := r.State().Bounds(0); end != 3 {
			t.Errorf("%d messages were stored", end)
		}
	})
}

func TestWritesResumeAfterAStallThatOnlyAFlushWaitedOut(t *testing.T) {
	running(t, func(t *testing.T, r *Replica, disk *slowDisk, _ <-chan error) {
		disk.latency.Store(int64(time.Minute))
		submit(r, Prompt)
		synctest.Wait()
		if err := r.Flush(); !errors.Is(err, ErrOverdue) {
			t.Errorf("got %v", err)
		}
		disk.latency.Store(0)
		time.Sleep(time.Minute)
		must(t, <-submit(r, Prompt))
	})
}

func TestAFailedWriteStopsTheReplicaForGood(t *testing.T) {
	running(t, func(t *testing.T, r *Replica, disk *slowDisk, ended <-chan error) {
		disk.CutPowerAfter(1)
		first := <-submit(r, Prompt)
		disk.CutPowerAfter(-1)
		for _, err := range []error{first, <-submit(r, Prompt), <-ended} {
			if !errors.Is(err, simdisk.ErrPowerCut) {
				t.Errorf("got %v", err)
			}
		}
	})
}

// damagedStore returns a disk with ten sealed segments, and a flipped byte at the end of one file.
func damagedStore(t *testing.T, folder, suffix string) (disk *simdisk.Disk, path string) {
	disk = simdisk.New()
	r := openOn(t, disk, 4096)
	r.Submit(record.Append(nil, aTopic), Prompt, nil)
	for range 33 {
		submit(r, Prompt)
		must(t, r.Step())
	}
	path = filepath.Join("/s", folder, commitlog.FileName(r.log.Sealed()[3].Base, suffix))
	must(t, r.Close())
	data, err := vfs.ReadFile(disk, path)
	must(t, err)
	data[len(data)-1] ^= 1
	must(t, vfs.WriteFile(disk, path, data))
	return disk, path
}

func readQueue(s *state.State) (offset int64, err error) {
	for {
		_, entries, err := s.Entries(0, offset, 1, nil)
		if err == nil && len(entries) > 0 {
			_, err = s.NewReader().Message(entries[0].Body, entries[0].Size)
		}
		if err != nil || len(entries) == 0 {
			return offset, err
		}
		offset++
	}
}

func TestADamagedIndexIsRebuiltWhileServing(t *testing.T) {
	disk, path := damagedStore(t, IndexFolder, ".queues")
	s := openOn(t, disk, 4096).State()
	if _, err := readQueue(s); err == nil || !strings.Contains(err.Error(), path) {
		t.Fatalf("got %v", err)
	}
	must(t, s.DoChores())
	if count, err := readQueue(s); count != 33 || err != nil {
		t.Fatalf("read %d messages, then %v", count, err)
	}
}

func TestADamagedLogIsReportedWhetherItIsServedOrReplayed(t *testing.T) {
	disk, path := damagedStore(t, LogFolder, ".log")
	r := openOn(t, disk, 4096)
	_, served := readQueue(r.State())
	must(t, r.Close())
	must(t, disk.Remove(filepath.Join("/s", IndexFolder, commitlog.FileName(0, ".queues"))))
	_, replayed := Open(r.config)
	for _, err := range []error{served, replayed} {
		if damage, ok := errors.AsType[*commitlog.CorruptionError](err); !ok || damage.File != path {
			t.Errorf("got %v", err)
		}
	}
}
