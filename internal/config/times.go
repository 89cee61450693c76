package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

const day = 24 * time.Hour

func defaultDelayLevels() (levels []time.Duration) {
	if err := durations(&levels).parse("1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h"); err != nil {
		panic(err)
	}
	return levels
}

// ParseDuration reads a time such as "500ms", "1h30m" or "7d", which must not be negative.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if count, isDays := strings.CutSuffix(text, "d"); isDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		duration = time.Duration(days) * day
	}
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a time such as 500ms, 30s, 5m, 2h or 7d", text)
	}
	return duration, nil
}

// formatDuration writes a time as ParseDuration reads it, in the largest unit that divides it.
func formatDuration(duration time.Duration) string {
	for i, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if duration > 0 && duration%unit == 0 {
			return fmt.Sprintf("%d%c", duration/unit, "dhm"[i])
		}
	}
	return duration.String()
}

func durations(field *[]time.Duration) setting {
	return setting{
		parse: func(value string) error {
			*field = nil
			for word := range strings.FieldsSeq(value) {
				duration, err := ParseDuration(word)
				if err != nil {
					return err
				}
				if duration > protocol.MaxDelay {
					return fmt.Errorf("%s is more than a year", word)
				}
				*field = append(*field, duration)
			}
			return nil
		},
		show: func() string {
			var words []string
			for _, duration := range *field {
				words = append(words, formatDuration(duration))
			}
			return strings.Join(words, " ")
		},
	}
}

// hours takes a bare number as RocketMQ does, and also a time with its unit.
func hours(field *time.Duration) setting {
	return setting{
		parse: func(value string) (err error) {
			if _, err := strconv.Atoi(value); err == nil {
				value += "h"
			}
			*field, err = ParseDuration(value)
			return err
		},
		show: func() string {
			if *field%time.Hour == 0 {
				return fmt.Sprint(int64(*field / time.Hour))
			}
			return formatDuration(*field)
		},
	}
}

// Schedule is a cron schedule that remembers how it was written.
type Schedule struct {
	cron.Schedule
	expression string
}

func schedule(field *Schedule) setting {
	return text(&field.expression, func(value string) (err error) {
		if !strings.Contains(value, " ") && strings.Contains(value, "TZ=") { // The parser would panic.
			return errors.New("must have a space and the times after the time zone")
		}
		if field.Schedule, err = cron.ParseStandard(value); err == nil && field.Next(time.Now()).IsZero() {
			return errors.New("that time never comes")
		}
		return err
	})
}

// hoursOfDay takes RocketMQ's "04;16", which means all through those hours.
func hoursOfDay(field *Schedule) setting {
	return setting{parse: func(value string) error {
		if schedule(field).parse("* "+strings.Join(strings.FieldsFunc(value, protocol.IsSeparator), ",")+" * * *") != nil {
			return errors.New("must be hours of the day, such as 04 or 04;16")
		}
		return nil
	}}
}
