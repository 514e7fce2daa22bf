package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"tour/kenshot"
)

func check(err error) {
	var refusal *kenshot.GenericOpenAPIError
	if errors.As(err, &refusal) {
		log.Fatalf("%s: %s", refusal, refusal.Body())
	} else if err != nil {
		log.Fatal(err)
	}
}

func isFetchingWords(err error) bool {
	var refusal *kenshot.GenericOpenAPIError
	if !errors.As(err, &refusal) {
		return false
	}
	problem, isProblem := refusal.Model().(kenshot.Problem)
	return isProblem && problem.Code == "fetching_words"
}

func encoded(path string) string {
	data, err := os.ReadFile(path)
	check(err)
	return base64.StdEncoding.EncodeToString(data)
}

func query(path string) kenshot.QueryPicture {
	picture := kenshot.NewQueryPicture()
	picture.SetImage(encoded(path))
	picture.SetId(filepath.Base(path))
	return *picture
}

func labelled(label, path string) kenshot.LabelledPicture {
	picture := kenshot.NewLabelledPicture()
	picture.SetImage(encoded(path))
	picture.SetLabel(label)
	return *picture
}

func main() {
	config := kenshot.NewConfiguration()
	config.Servers = kenshot.ServerConfigurations{{URL: "http://127.0.0.1:8000"}}
	if url := os.Getenv("KENSHOT_URL"); url != "" {
		config.Servers[0].URL = url
	}
	client := kenshot.NewAPIClient(config)
	ctx := context.WithValue(context.Background(), kenshot.ContextAccessToken, os.Getenv("KENSHOT_API_KEY"))

	// Enrol.
	paths, err := filepath.Glob("../../supports/*/*.jpg")
	check(err)
	wanted := kenshot.NewNewEpisode()
	for _, path := range paths {
		wanted.Supports = append(wanted.Supports, labelled(filepath.Base(filepath.Dir(path)), path))
	}
	episode, _, err := client.EpisodesAPI.CreateEpisode(ctx).NewEpisode(*wanted).Execute()
	check(err)
	fmt.Println("enrolled", len(episode.Supports))

	// Query, with an option in the address.
	queries := kenshot.NewQueries()
	queries.Images = []kenshot.QueryPicture{query("../../queries/boat.jpg"), query("../../queries/fish.jpg")}
	answers, _, err := client.QueriesAPI.Classify(ctx, episode.Id).Queries(*queries).TopK(1).Execute()
	check(err)
	for _, result := range answers.Results {
		fmt.Println(result.Id, "is", result.GetLabel())
	}

	// Find.
	search := kenshot.NewSearch()
	search.Images = []kenshot.QueryPicture{query("../../scene.jpg")}
	detections, _, err := client.QueriesAPI.Detect(ctx, episode.Id).Search(*search).Execute()
	check(err)
	for _, found := range detections.Results[0].Objects {
		fmt.Printf("found a %s at x = %.1f\n", found.Label, found.Box.X)
	}

	// Tune.
	target := kenshot.NewTuningTarget()
	target.SetMaxUnknownAccepted(0.05)
	tuning, _, err := client.TuningAPI.Tune(ctx, episode.Id).TuningTarget(*target).Apply(true).Execute()
	check(err)
	fmt.Println("threshold", tuning.GetThreshold())

	// Explain.
	question := kenshot.NewQuestion()
	question.Images = queries.Images[:1]
	why, _, err := client.QueriesAPI.Explain(ctx, episode.Id).Question(*question).Execute()
	check(err)
	fmt.Println(len(why.Matches), "points match a", why.Support.Label)

	// Describe a label that has no photo. At first the service may have to fetch its text half.
	fish := kenshot.NewLabelSettings("fish")
	fish.SetDescriptions([]string{"a drawing of a fish"})
	write := client.SupportsAPI.WriteLabels(ctx, episode.Id).NewLabels(*kenshot.NewNewLabels([]kenshot.LabelSettings{*fish}))
	_, response, err := write.Execute()
	for isFetchingWords(err) {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		time.Sleep(time.Duration(seconds) * time.Second)
		_, response, err = write.Execute()
	}
	check(err)
	answers, _, err = client.QueriesAPI.Classify(ctx, episode.Id).Queries(*queries).Execute()
	check(err)
	fmt.Println("in words, the best is", answers.Results[1].Candidates[0].Label)

	// Keep a picture to measure on, unless somebody has changed the episode since that answer.
	validation := kenshot.NewNewValidation()
	validation.Images = []kenshot.LabelledPicture{labelled("boat", "../../queries/boat.jpg")}
	_, _, err = client.TuningAPI.AddValidation(ctx, episode.Id).NewValidation(*validation).IfMatch(answers.Version).Execute()
	check(err)

	// Replace its labels and supports. With the key, a retry would get the same answer.
	boats := kenshot.NewReplacement()
	for _, support := range wanted.Supports {
		if support.GetLabel() == "boat" {
			boats.Supports = append(boats.Supports, support)
		}
	}
	replaced, _, err := client.EpisodesAPI.ReplaceEpisode(ctx, episode.Id).Replacement(*boats).IdempotencyKey("only-boats").Execute()
	check(err)
	changes, _, err := client.EpisodesAPI.ListChanges(ctx, episode.Id).Execute()
	check(err)
	fmt.Println(changes.Items[0].Summary)

	// Take that back.
	undone, _, err := client.EpisodesAPI.UndoChange(ctx, episode.Id, replaced.GetChange()).Execute()
	check(err)
	fmt.Println("after the undo it has", len(undone.Labels), "labels")

	// Export, and clear up.
	export, _, err := client.EpisodesAPI.ExportEpisode(ctx, episode.Id).Execute()
	check(err)
	defer os.Remove(export.Name())
	zip, err := io.ReadAll(export)
	check(err)
	check(os.WriteFile("drawings.zip", zip, 0o644))
	_, err = client.SupportsAPI.RemoveSupport(ctx, episode.Id, why.Support.Id).Execute()
	check(err)
	_, err = client.EpisodesAPI.DeleteEpisode(ctx, episode.Id).Execute()
	check(err)
}
