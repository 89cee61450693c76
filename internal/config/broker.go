package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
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
	Web            Web

	ID           int64
	AsyncSlaves  *bool // nil leaves it as the group has it
	PeerListener Listener
	PeerHost     string
	GroupAddress string // stands in front of the whole group, if it is set

	StoreDir     string
	SegmentBytes int64
	AsyncFlush   bool

	AutoCreateTopics bool
	AutoCreateQueues int32 // the most that an auto-created topic gets
	MaxBodyBytes     int
	MaxPullRecords   int
	MaxPullBytes     int

	LeaseTime    time.Duration
	PopByDefault bool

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
		Cluster: "DefaultCluster", Name: "broker-a", Listener: Listener{Port: 10911}, PeerListener: Listener{Port: -1},
		SegmentBytes:     256 << 20,
		AutoCreateTopics: true, AutoCreateQueues: 8,
		MaxBodyBytes: 4 << 20, MaxPullRecords: 32, MaxPullBytes: 256 << 10,
		LeaseTime:   time.Minute,
		DelayLevels: defaultDelayLevels(), DedupWindow: 10 * time.Minute,
		Retention: retention.Policy{MaxAge: 72 * time.Hour}, RetentionSchedule: cron.Every(time.Minute),
		CheckAfter: 6 * time.Second, CheckInterval: 30 * time.Second, MaxChecks: 15, RollbackGrace: 10 * time.Minute,
	}
}

func (b *Broker) parsers() map[string]parser {
	const (
		// One message and a full pull must fit in a frame together.
		mostBodyBytes, mostPullBytes = 12 << 20, 3 << 20
	)
	parsers := map[string]parser{
		"brokerClusterName":    name(&b.Cluster),
		"brokerName":           name(&b.Name),
		"brokerId":             number(&b.ID, 0, math.MaxInt32),
		"brokerRole":           role(&b.AsyncSlaves),
		"brokerIP1":            text(&b.AdvertisedHost),
		"brokerIP2":            text(&b.PeerHost),
		"haListenPort":         port(&b.PeerListener.Port),
		"brokerGroupAddress":   hostAndPort(&b.GroupAddress),
		"enableControllerMode": only("there is no controller: give each broker of the group a brokerId from 0 on", "false"),
		"namesrvAddr":          addresses(&b.NameServers),

		"storePathRootDir":        text(&b.StoreDir),
		"mappedFileSizeCommitLog": number(&b.SegmentBytes, 4<<10, math.MaxInt32),
		"flushDiskType":           either(&b.AsyncFlush, "ASYNC_FLUSH", "SYNC_FLUSH"),

		"autoCreateTopicEnable":             boolean(&b.AutoCreateTopics),
		"defaultTopicQueueNums":             number(&b.AutoCreateQueues, 1, protocol.MaxQueues),
		"maxMessageSize":                    number(&b.MaxBodyBytes, 1, mostBodyBytes),
		"maxTransferCountOnMessageInMemory": number(&b.MaxPullRecords, 1, math.MaxInt16),
		"maxTransferBytesOnMessageInMemory": number(&b.MaxPullBytes, 1, mostPullBytes),

		"lockMaxLiveTime":           millis(&b.LeaseTime, 1),
		"defaultMessageRequestMode": either(&b.PopByDefault, protocol.ModePop, protocol.ModePull),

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
	maps.Copy(parsers, b.Web.parsers())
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
	if b.ID == protocol.MasterID && strings.EqualFold(strings.TrimSpace(settings["brokerRole"]), "SLAVE") {
		return b, nil, errors.New("brokerRole=SLAVE: a slave needs a brokerId above 0")
	}
	if err := b.completeHosts(); err != nil {
		return b, nil, err
	}
	peerPort := b.PeerListener.Port
	if peerPort < 0 {
		peerPort = min(b.Listener.Port, 1) * (b.Listener.Port + 1) // The next port, or any if that is what listenPort says.
	}
	b.PeerListener, b.PeerHost = b.Listener, cmp.Or(b.PeerHost, b.AdvertisedHost)
	b.PeerListener.Port = peerPort
	b.Web.complete(b.Listener, b.AdvertisedHost)
	return b, unknown, nil
}

// Address returns where this broker can be reached.
func (b *Broker) Address() string {
	return net.JoinHostPort(b.AdvertisedHost, strconv.Itoa(b.Listener.Port))
}

// ClientAddress returns the address that clients are given while this broker is the master.
func (b *Broker) ClientAddress() string { return cmp.Or(b.GroupAddress, b.Address()) }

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

// Effective returns the settings that are in force, under their keys.
func (b *Broker) Effective() Settings {
	return Settings{
		"brokerClusterName": b.Cluster, "brokerName": b.Name, "brokerId": strconv.FormatInt(b.ID, 10), "listenPort": strconv.Itoa(b.Listener.Port),
	}
}
