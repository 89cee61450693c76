package console

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
)

// A chart's lines are drawn in a box of this size, which the page stretches.
const chartWidth, chartHeight = 1000, 100

type chart struct {
	Title    string
	Lines    []line
	Ticks    [3]string // from the top down
	From, To string
}

type line struct {
	Name, Latest string
	Points, Area string
}

func chartsOf(history []admin.Sample) []chart {
	return []chart{
		newChart("Messages a second", history, []string{"In", "Out"}, func(s admin.Sample) []float64 { return []float64{s.SentPerSecond, s.ServedPerSecond} }),
		newChart("Consumer lag", history, []string{"Unread"}, func(s admin.Sample) []float64 { return []float64{float64(s.Lag)} }),
	}
}

func newChart(title string, history []admin.Sample, names []string, values func(admin.Sample) []float64) chart {
	top := 2.0
	for _, s := range history {
		top = max(top, slices.Max(values(s)))
	}
	unit := math.Pow(10, math.Floor(math.Log10(top/2)))
	top = 2 * unit * math.Ceil(top/2/unit) // so that it and its half are round
	c := chart{Title: title, Ticks: [3]string{formatRate(top), formatRate(top / 2), "0"}}
	if len(history) < 2 {
		return c
	}
	first, last := history[0], history[len(history)-1]
	c.From, c.To = time.UnixMilli(first.Time).Format(time.TimeOnly), time.UnixMilli(last.Time).Format(time.TimeOnly)
	for i, name := range names {
		var points strings.Builder
		for _, s := range history {
			fmt.Fprintf(&points, "%.1f,%.1f ", chartWidth*float64(s.Time-first.Time)/float64(last.Time-first.Time), chartHeight*(1-values(s)[i]/top))
		}
		c.Lines = append(c.Lines, line{
			Name: name, Latest: formatRate(values(last)[i]),
			Points: points.String(), Area: fmt.Sprintf("0,%d %s%d,%[1]d", chartHeight, &points, chartWidth),
		})
	}
	return c
}
