package broker

import (
	"testing"
	"time"
)

func TestTrafficOverDays(t *testing.T) {
	var r rates
	key, all := groupTopic{topic: "orders"}, func(groupTopic) bool { return true }
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	r.turnAt(now)
	run := func(d time.Duration, eachWindow int) {
		for range d / rateWindow {
			if now = now.Add(rateWindow); eachWindow > 0 {
				r.add(key, eachWindow, 0)
			}
			r.turnAt(now)
		}
	}
	want := func(minute, hour, day int64, totals dayTotals) {
		t.Helper()
		got := r.traffic(key, now)
		if got.Minute.Messages != minute || got.Hour.Messages != hour || got.Day.Messages != day || r.byDay(all) != totals {
			t.Errorf("at %v: %+v and %+v, want %d, %d, %d and %+v", now, got, r.byDay(all), minute, hour, day, totals)
		}
	}

	run(30*time.Second, 10)
	want(30, 30, 30, dayTotals{now: 30})
	run(25*time.Hour-30*time.Second, 10)
	want(60, 3600, 86400, dayTotals{atToday: 86400, now: 90000})
	if rate := r.traffic(key, now).Hour.PerSecond; rate != 1 {
		t.Errorf("the rate is %v, want 1", rate)
	}
	run(23*time.Hour, 0)
	want(0, 0, 3600, dayTotals{86400, 90000, 90000})
	if run(24*time.Hour, 0); len(r.flows()) > 0 {
		t.Error("an idle counter is kept")
	}
}
