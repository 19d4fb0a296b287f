package standin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shortsum"
)

// The cache is images, tagged SUBJECT-KEY-PLACE.
const (
	cacheRepository = "localhost/sub-rehearsal"
	setsCached      = 3
)

func digest(text string) string { return shortsum.Of(text, 16) }

func (s *Site) subjectPrefix() string { return cacheRepository + ":" + digest(s.Subject) + "-" }

// imageIn returns what names each place's image. The inputs say what was done to the stand-ins, and the site adds what they were.
func (s *Site) imageIn(inputs string) func(*place) string {
	site := lists.Map(s.places, func(p *place) string { return p.Image.ID + s.hostsFile(p) })
	key := digest(fmt.Sprintf("%q %q %q %v %q", inputs, site, s.Network, s.Reach, standInScript))
	return func(p *place) string { return fmt.Sprint(s.subjectPrefix(), key, "-", slices.Index(s.places, p)) }
}

// cached returns the subject's images, from the newest.
func (s *Site) cached(ctx context.Context) ([]string, error) {
	images, err := s.Engine.list(ctx, "images", "--format", "{{.Repository}}:{{.Tag}}", cacheRepository)
	return slices.DeleteFunc(images, func(name string) bool { return !strings.HasPrefix(name, s.subjectPrefix()) }), err
}

// StartCached replaces the stand-ins with those that Cache was given the same inputs for. It reports false if there are
// none, or if they lack something that was running then. The site then needs StartBlank.
func (s *Site) StartCached(ctx context.Context, inputs string) bool {
	image := s.imageIn(inputs)
	cached, err := s.cached(ctx)
	if err != nil || slices.ContainsFunc(s.places, func(p *place) bool { return !slices.Contains(cached, image(p)) }) {
		return false
	}
	return s.start(ctx, image) == nil && s.atEachPlace(func(p *place) error { return p.standIn.call(ctx, "is_whole") }) == nil
}

var errVolumes = errors.New("an image would lack what is in its volumes")

// Cache saves the stand-ins as images, unless those would not bring them back as they are. They go on running.
func (s *Site) Cache(ctx context.Context, inputs string) error {
	image := s.imageIn(inputs)
	packed := make([]bool, len(s.places))
	unfit := s.atEachPlace(func(p *place) error {
		if len(p.Image.volumes) > 0 {
			return errVolumes
		}
		err := p.standIn.call(ctx, "pack")
		packed[slices.Index(s.places, p)] = err == nil
		return err
	})
	if unfit == nil {
		s.save(ctx, image)
	}
	return s.atEachPlace(func(p *place) error {
		if !packed[slices.Index(s.places, p)] {
			return nil
		}
		return p.standIn.call(ctx, "unstow")
	})
}

// save makes room first. Whatever fails in it costs a later rehearsal only time.
func (s *Site) save(ctx context.Context, image func(*place) string) {
	setOf := func(name string) string { return name[:strings.LastIndexByte(name, '-')] }
	cached, _ := s.cached(ctx)
	others := 0
	for _, set := range lists.GroupBy(cached, setOf) {
		if isOwn := set.Key == setOf(image(s.places[0])); !isOwn && others < setsCached-1 {
			others++
		} else {
			_, _ = s.Engine.run(ctx, append([]string{"rmi"}, set.Items...)...)
		}
	}
	_ = s.atEachPlace(func(p *place) error {
		_, err := s.Engine.run(ctx, "commit", p.name, image(p))
		return err
	})
}
