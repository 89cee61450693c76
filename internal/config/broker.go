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

	"github.com/escrowmq/escrowmq/internal/protocol"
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
