package admin

import (
	"context"
	"slices"
)

// pageThrough asks a master a query, and then each that take returns, until that is nil.
func pageThrough[Query, Page any](ctx context.Context, c *Client, m Master, code int32, query *Query, take func(*Page) (*Query, error)) (err error) {
	for query != nil && err == nil {
		page := new(Page)
		if err = c.ask(ctx, m, code, query, page); err == nil {
			query, err = take(page)
		}
	}
	return err
}

// gather returns the first limit items, or for 0 all, of the lists that several masters each keep in one order.
func gather[Query, Page, Item any](ctx context.Context, c *Client, masters []Master, code int32, query Query, limit int,
	open func(Master, *Page) ([]Item, *Query), compare func(a, b Item) int,
) ([]Item, error) {
	all := []Item{}
	_, err := onEach(masters, func(m Master) error {
		had := len(all)
		return pageThrough(ctx, c, m, code, &query, func(page *Page) (*Query, error) {
			items, next := open(m, page)
			if all = append(all, items...); limit > 0 && len(all)-had >= limit {
				return nil, nil
			}
			return next, nil
		})
	})
	if slices.SortStableFunc(all, compare); limit > 0 {
		all = all[:min(limit, len(all))]
	}
	return all, err
}
