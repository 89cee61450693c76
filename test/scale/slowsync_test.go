package scale

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/broker"
	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/server"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

const addedToSync = 5 * time.Millisecond

// slowDisk adds to each sync, and times those of files.
type slowDisk struct {
	vfs.FS
	syncs, nanoseconds atomic.Int64
}

// meanSync covers the time since it was last called.
func (d *slowDisk) meanSync() time.Duration {
	return time.Duration(d.nanoseconds.Swap(0) / d.syncs.Swap(0))
}

func (d *slowDisk) Create(path string) (vfs.File, error) { return d.slowed(d.FS.Create(path)) }
func (d *slowDisk) Open(path string) (vfs.File, error)   { return d.slowed(d.FS.Open(path)) }

func (d *slowDisk) SyncDir(dir string) error {
	time.Sleep(addedToSync)
	return d.FS.SyncDir(dir)
}

type slowFile struct {
	vfs.File
	disk *slowDisk
}

func (d *slowDisk) slowed(file vfs.File, err error) (vfs.File, error) { return slowFile{file, d}, err }

func (f slowFile) Sync() error {
	began := time.Now()
	time.Sleep(addedToSync)
	err := f.File.Sync()
	f.disk.syncs.Add(1)
	f.disk.nanoseconds.Add(int64(time.Since(began)))
	return err
}

// embeddedOn runs the server in this process, since that is the way to give it another disk.
func embeddedOn(t *testing.T, disk vfs.FS) *scene {
	settings, _, err := config.LoadBroker(config.Settings{"listenPort": "0", "httpPort": "off", "storePathRootDir": t.TempDir()})
	rig.Must(t, err)
	options := broker.Options{Config: settings, Disk: disk, Now: time.Now, Log: slog.New(slog.DiscardHandler)}
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan server.Addresses, 1), make(chan error, 1)
	go func() {
		ended <- server.RunEmbedded(ctx, config.Listener{Host: "127.0.0.1"}, options, func(at server.Addresses) { ready <- at })
		close(ready)
	}()
	t.Cleanup(func() {
		stop()
		rig.Must(t, <-ended)
	})
	at, started := <-ready
	if !started {
		t.FailNow()
	}
	return connect(t, &rig.Server{NameServerAddr: at.NameServer, BrokerAddr: at.Broker})
}

func TestFiveMillisecondsAddedToEachSync(t *testing.T) {
	disk := &slowDisk{FS: vfs.OS}
	s := embeddedOn(t, disk)
	s.createTopics("sdk", "stock")
	stockProducer, err := stock.NameServers{s.server.NameServerAddr}.StartProducer("senders")
	rig.Must(t, err)
	s.climb(disk, "sdk", func(m client.Message) error {
		_, err := s.producer.Send(t.Context(), m)
		return err
	})
	s.climb(disk, "stock", func(m client.Message) error {
		_, err := stockProducer.SendSync(t.Context(), primitive.NewMessage(m.Topic, m.Body))
		return err
	})
	rig.Must(t, stockProducer.Shutdown())
}

// climb has ever more senders each wait for one send after another.
func (s *scene) climb(disk *slowDisk, topic string, send func(client.Message) error) {
	const sendsEach = 150
	var (
		serial     atomic.Int64
		rateBefore float64
	)
	for _, senders := range []int{1, 8, 64, 256} {
		var running sync.WaitGroup
		waits, failures, began := make([]time.Duration, senders*sendsEach), make([]error, senders*sendsEach), time.Now()
		for sender := range senders {
			running.Go(func() {
				for i := sender; i < len(waits); i += senders {
					sent := time.Now()
					failures[i] = send(numbered(topic, int(serial.Add(1)-1), 256))
					waits[i] = time.Since(sent)
				}
			})
		}
		running.Wait()
		rate := float64(len(waits)) / time.Since(began).Seconds()
		rig.Must(s.t, errors.Join(failures...))
		slices.Sort(waits)
		median, oneSync := waits[len(waits)/2], disk.meanSync()
		report(s.t, rate > rateBefore && median < 3*oneSync, "a higher rate, and three syncs",
			"%s, %d senders: %.0f messages a second, p50 %v or %.1f syncs",
			topic, senders, rate, median.Round(100*time.Microsecond), median.Seconds()/oneSync.Seconds())
		rateBefore = rate
	}
	s.wantEachOnce(int(serial.Load()), topic)
}
