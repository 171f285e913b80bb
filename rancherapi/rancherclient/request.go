package rancherclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-logr/logr"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/tree"
)

func (c *Client) get(ctx context.Context, path string, reply any) error {
	return c.do(ctx, http.MethodGet, path, nil, reply)
}

// do sends a request, and repeats it where that cannot make a duplicate. The
// secrets are values in the body that an error must not show.
func (c *Client) do(ctx context.Context, method, path string, body tree.Map, reply any, secrets ...string) error {
	_, tokenSecret, _ := strings.Cut(c.options.Token, ":")
	waiter := apply.Waiter{Service: repeatable, Interval: c.options.PollInterval / 2}
	if method == http.MethodPost {
		waiter.Service = once
	}
	return waiter.Wait(ctx, daytwo.Step{Object: method + " " + path}, func(ctx context.Context) ([]string, error) {
		response, data, err := c.send(ctx, method, path, body) //nolint:bodyclose // send has read and closed it
		if err == nil && response.StatusCode < http.StatusMultipleChoices {
			return nil, decodeReply(method+" "+path, response, data, reply)
		} else if err == nil {
			err = newError(method, path, response, data, append(append(secret.Within(body), secrets...), c.options.Token, tokenSecret))
		}
		logr.FromContextOrDiscard(ctx).V(1).Info("a request failed", "error", err.Error())
		return nil, err
	})
}

func (c *Client) send(ctx context.Context, method, path string, body tree.Map) (*http.Response, []byte, error) {
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // it came from JSON
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+path, bytes.NewReader(payload))
	if err != nil {
		return nil, nil, err
	}
	if request.Header.Set("Accept", "application/json"); strings.HasPrefix(path, coreAPI) {
		request.Header.Set("Accept", asTable)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, c.options.MaxReplySize+1))
	if err != nil {
		return nil, nil, &url.Error{Op: method, URL: path, Err: err}
	} else if int64(len(data)) > c.options.MaxReplySize {
		return nil, nil, fmt.Errorf("%s %s: the reply is larger than %d bytes", method, path, c.options.MaxReplySize)
	}
	return response, data, nil
}

// decodeReply also judges a reply that nobody reads: a sign-in page is a 200 too.
func decodeReply(request string, response *http.Response, data []byte, reply any) (err error) {
	switch {
	case reply == nil && response.StatusCode == http.StatusNoContent:
	case !fromRancher(response, data):
		err = errors.New("it is not a list or an object of Rancher's, so check the URL and any sign-in proxy in front of it")
	case reply != nil || len(data) > 0:
		err = utiljson.Unmarshal(data, cmp.Or[any](reply, &struct{}{}))
	}
	if err != nil {
		return fmt.Errorf("%s: this is not a reply of Rancher's API: %w", request, err)
	}
	return nil
}

// list reads every page of a collection from any of the three APIs. The result
// is nil only with an error.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	all, seen := []T{}, map[string]bool{}
	for query = with(query, nil); !seen[query.Encode()]; {
		seen[query.Encode()] = true
		var page struct {
			Items    []T    `json:"items"`
			Data     []T    `json:"data"`
			Rows     []T    `json:"rows"`
			Kind     string `json:"kind"`
			Type     string `json:"type"`
			Continue string `json:"continue"`
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Pagination struct {
				Next string `json:"next"`
			} `json:"pagination"`
		}
		if err := c.get(ctx, strings.TrimSuffix(path+"?"+query.Encode(), "?"), &page); err != nil {
			return nil, err
		} else if page.Type != "collection" && page.Kind != "Table" && !strings.HasSuffix(page.Kind, "List") {
			return nil, fmt.Errorf("GET %s: the reply is not a list", path)
		}
		all = append(append(append(all, page.Items...), page.Data...), page.Rows...)
		if token := page.Continue + page.Metadata.Continue; token != "" {
			query.Set("continue", token)
		} else if page.Pagination.Next != "" {
			// Only the link's query is used, whatever host it names.
			_, next, _ := strings.Cut(page.Pagination.Next, "?")
			more, _ := url.ParseQuery(next)
			query = with(query, more)
		} else {
			return all, nil
		}
	}
	return nil, fmt.Errorf("GET %s: the link to the next page leads in a circle", path)
}

func with[M ~map[string]V, V any](base, more M) M {
	result := M{}
	maps.Copy(result, base)
	maps.Copy(result, more)
	return result
}
