package inspector

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/daytwo/daytwo"
)

// Through returns the directory with each read and write shown to wrap as a request, so
// that the fault sweep can break it.
func (d Directory) Through(ctx context.Context, wrap func(http.RoundTripper) http.RoundTripper) Directory {
	d.storage = wiredDisk{ctx, wrap}
	return d
}

type wiredDisk struct {
	ctx  context.Context
	wrap func(http.RoundTripper) http.RoundTripper
}

type operation func() ([]byte, error)

func (o operation) RoundTrip(*http.Request) (*http.Response, error) {
	data, err := o()
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(data))}, err
}

func (w wiredDisk) send(method, path string, o operation) ([]byte, error) {
	response, err := w.wrap(o).RoundTrip((&http.Request{Method: method, URL: &url.URL{Path: path}}).WithContext(w.ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = &fs.PathError{Op: method, Path: path, Err: errors.New(cmp.Or(string(body), response.Status))}
	}
	return body, err
}

func (w wiredDisk) ReadFile(path string) (daytwo.File, error) {
	data, err := w.send(http.MethodGet, path, func() ([]byte, error) {
		file, err := disk{}.ReadFile(path)
		return file.Data, err
	})
	return daytwo.File{Name: path, Data: data}, err
}

func (w wiredDisk) ReadDir(path string) ([]fs.DirEntry, error) {
	if _, err := w.send(http.MethodGet, path, func() ([]byte, error) { return nil, nil }); err != nil {
		return nil, err
	}
	return disk{}.ReadDir(path)
}

func (w wiredDisk) Replace(old daytwo.File, data []byte) (string, error) {
	backup, err := w.send(http.MethodPut, old.Name, func() ([]byte, error) {
		backup, err := disk{}.Replace(old, data)
		return []byte(backup), err
	})
	return string(backup), err
}
