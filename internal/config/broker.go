package config

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/retention"
)

// Broker is a broker's settings.
type Broker struct {
	Cluster        string
	Name           string
	Listener       Listener
	AdvertisedHost string
	NameServers    []string

	StoreDir     string
	SegmentBytes int64
	AsyncFlush   bool

	AutoCreateTopics bool
	AutoCreateQueues int32 // the most that an auto-created topic gets
	MaxBodyBytes     int
	MaxPullRecords   int
	MaxPullBytes     int

	DelayLevels []time.Duration
	DedupWindow time.Duration

	Retention         retention.Policy
	RetentionSchedule cron.Schedule
	DiskReserveBytes  int64 // 0 for a share of the volume

	CheckAfter    time.Duration
	CheckInterval time.Duration
	MaxChecks     int
	RollbackGrace time.Duration
}

func defaultBroker() Broker {
	return Broker{
		Cluster: "DefaultCluster", Name: "broker-a", Listener: Listener{Port: 10911},
		SegmentBytes:     256 << 20,
		AutoCreateTopics: true, AutoCreateQueues: 8,
		MaxBodyBytes: 4 << 20, MaxPullRecords: 32, MaxPullBytes: 256 << 10,
		DelayLevels: defaultDelayLevels(), DedupWindow: 10 * time.Minute,
		Retention: retention.Policy{MaxAge: 72 * time.Hour}, RetentionSchedule: cron.Every(time.Minute),
		CheckAfter: 6 * time.Second, CheckInterval: 30 * time.Second, MaxChecks: 15, RollbackGrace: 10 * time.Minute,
	}
}

func (b *Broker) parsers() map[string]parser {
	const (
		noSlaves = "this escrowmq has no slaves"
		// One message and a full pull must fit in a frame together.
		mostBodyBytes, mostPullBytes = 12 << 20, 3 << 20
	)
	parsers := map[string]parser{
		"brokerClusterName": name(&b.Cluster),
		"brokerName":        name(&b.Name),
		"brokerId":          only(noSlaves, "0"),
		"brokerRole":        only(noSlaves, "ASYNC_MASTER", "SYNC_MASTER"),
		"brokerIP1":         text(&b.AdvertisedHost),
		"namesrvAddr":       addresses(&b.NameServers),

		"storePathRootDir":        text(&b.StoreDir),
		"mappedFileSizeCommitLog": number(&b.SegmentBytes, 4<<10, math.MaxInt32),
		"flushDiskType":           either(&b.AsyncFlush, "ASYNC_FLUSH", "SYNC_FLUSH"),

		"autoCreateTopicEnable":             boolean(&b.AutoCreateTopics),
		"defaultTopicQueueNums":             number(&b.AutoCreateQueues, 1, protocol.MaxQueues),
		"maxMessageSize":                    number(&b.MaxBodyBytes, 1, mostBodyBytes),
		"maxTransferCountOnMessageInMemory": number(&b.MaxPullRecords, 1, math.MaxInt16),
		"maxTransferBytesOnMessageInMemory": number(&b.MaxPullBytes, 1, mostPullBytes),

		"messageDelayLevel": durations(&b.DelayLevels),
		"dedupWindow":       millis(&b.DedupWindow, 1),

		"fileReservedTime":        hours(&b.Retention.MaxAge),
		"retentionBytes":          number(&b.Retention.MaxBytes, 0, math.MaxInt64),
		"retentionDiscardsUnread": boolean(&b.Retention.DiscardUnread),
		"deleteWhen":              hoursOfDay(&b.RetentionSchedule),
		"retentionSchedule":       schedule(&b.RetentionSchedule), // Sorts after deleteWhen, and so overrides it.
		"diskReserveBytes":        number(&b.DiskReserveBytes, 1, math.MaxInt64/4),

		"transactionTimeOut":       millis(&b.CheckAfter, 0),
		"transactionCheckInterval": millis(&b.CheckInterval, 1),
		"transactionCheckMax":      number(&b.MaxChecks, 1, math.MaxInt32),
		"transactionRollbackGrace": millis(&b.RollbackGrace, 0),
	}
	maps.Copy(parsers, b.Listener.parsers())
	return parsers
}

// LoadBroker returns a broker's settings, and the keys that mean nothing to it.
func LoadBroker(settings Settings) (b Broker, unknown []string, err error) {
	b = defaultBroker()
	if unknown, err = settings.apply(b.parsers()); err != nil {
		return b, nil, err
	}
	if b.StoreDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return b, nil, fmt.Errorf("set storePathRootDir, since there is no home folder for the store: %w", err)
		}
		b.StoreDir = filepath.Join(home, ".escrowmq", "store")
	}
	return b, unknown, b.completeHosts()
}

// completeHosts derives the listening and the advertised host from each other.
func (b *Broker) completeHosts() (err error) {
	if b.Listener.Host == "" {
		b.Listener.Host = cmp.Or(b.AdvertisedHost, loopback)
		if !isLoopback(b.Listener.Host) {
			b.Listener.Host = "0.0.0.0" // The advertised address may be a NAT's, which cannot be bound.
		}
	}
	if b.AdvertisedHost == "" {
		b.AdvertisedHost = b.Listener.Host
		if address, _ := netip.ParseAddr(b.Listener.Host); address.IsUnspecified() {
			b.AdvertisedHost, err = ownAddress()
		}
	}
	return err
}
