package migrate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

const watchPause = time.Second

// hidingSettings make a broker keep messages where a survey does not see them.
var hidingSettings = []string{"enableLmq", "popConsumerKVServiceEnable", "popConsumerKVServiceInit", "timerRocksDBEnable", "transRocksDBEnable"}

// Status is what stands between a Source and its end.
type Status struct {
	Broker   string    `json:"broker"`
	Holdings []Holding `json:"holdings"`
	// Obstacles has a sentence for each other reason to keep it running.
	Obstacles []string `json:"obstacles"`
	// Safe means that it can be switched off, with no loss but that of what is Ignored.
	Safe    bool     `json:"safe"`
	Ignored []string `json:"ignored,omitempty"`

	stored int64
}

// IsClear reports whether nothing was found. That is not yet Safe, since a message may have been moving, or on its way.
func (s Status) IsClear() bool { return len(s.Holdings)+len(s.Obstacles) == 0 }

// Watch returns a Safe Status once the Source has been clear, and has stored nothing, for longer than quiet, which must
// outlast producers' routes. Unless it is patient it gives up as soon as it is not, with the Status that says why.
// It tells waiting what it finds each time that it goes on.
func (s *Source) Watch(ctx context.Context, quiet time.Duration, patient bool, waiting func(Status, error)) (Status, error) {
	var (
		last       Status
		clearSince time.Time // zero unless last is clear
	)
	for {
		began := time.Now()
		status, err := s.look(ctx)
		if err == nil && status.IsClear() && !clearSince.IsZero() && status.stored != last.stored {
			status.Obstacles = append(status.Obstacles, "It is still storing messages.")
		}
		switch {
		case err != nil && (!patient || last.Broker == ""): // A first failure is likely a mistake in the command.
			return status, err
		case err != nil || !status.IsClear():
			if clearSince = (time.Time{}); !patient {
				return status, nil
			}
		case clearSince.IsZero():
			clearSince = time.Now()
		case began.Sub(clearSince) > quiet:
			status.Safe = true
			return status, nil
		}
		if err == nil {
			last = status
		}
		if ctx.Err() == nil {
			waiting(status, err)
		}
		select {
		case <-time.After(watchPause):
		case <-ctx.Done():
			return last, fmt.Errorf("gave up waiting for %s, which must keep running: %w", last.Broker, context.Cause(ctx))
		}
	}
}

func (s *Source) look(ctx context.Context) (Status, error) {
	status := Status{Holdings: []Holding{}, Obstacles: []string{}, Ignored: s.Ignore}
	var visited *master
	err := s.visit(ctx, func(m *master) error {
		var runtime protocol.RuntimeTable
		v, err := s.survey(ctx, m)
		if err = errors.Join(err, m.ask(ctx, protocol.RuntimeStats, &runtime)); err != nil {
			return err
		}
		visited, status.Broker, status.Holdings, status.stored = m, m.name, append(status.Holdings, v.holdings...), v.stored
		status.blockIf(runtime.Table["dispatchBehindBytes"] != "0", "It has messages that have yet to enter their queues.")
		return nil
	})
	if err != nil {
		return status, err
	}
	err = s.findObstacles(ctx, visited, &status)
	return status, err
}

func (s *Source) findObstacles(ctx context.Context, m *master, status *Status) error {
	for _, key := range hidingSettings {
		status.blockIf(m.settings[key] == "true", "It has %s=true, and what it keeps that way cannot be counted.", key)
	}
	status.blockIf(len(m.topics.Static) > 0, "It has static topics, whose messages cannot be counted.")

	stopped, all, err := s.Cluster.SendsStoppedOn(ctx, m.name)
	if err != nil {
		return err
	}
	status.blockIf(stopped < all, "%d of %d NameServers may offer it to producers: run 'escrowmq migrate stop-sends %s'.", all-stopped, all, m.name)
	its := strings.FieldsFunc(m.settings["namesrvAddr"], protocol.IsSeparator)
	status.blockIf(len(its) > all, "It registers with %d NameServers, %s: name them all with -n.", len(its), m.settings["namesrvAddr"])
	if !status.IsClear() {
		return nil
	}

	heirs, err := s.Cluster.Heirs(ctx, m.name)
	if err != nil {
		return err
	}
	lacking, err := s.Cluster.CopyTopics(ctx, heirs, s.topicsToCopy(m), true)
	for _, c := range lacking {
		status.blockIf(true, "%s lacks the topic %s: run 'escrowmq migrate copy %s'.", c.Broker, c.Topic, m.name)
	}
	return err
}

func (s *Status) blockIf(applies bool, format string, args ...any) {
	if applies {
		s.Obstacles = append(s.Obstacles, fmt.Sprintf(format, args...))
	}
}
