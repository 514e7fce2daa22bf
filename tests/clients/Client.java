import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;

/** Java's own client as it comes, which offers HTTP/2 with every request. */
public class Client {
    static final HttpClient client = HttpClient.newHttpClient();

    static void post(String url, String type, BodyPublisher body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(url)).header("Content-Type", type).POST(body);
        System.out.println(client.send(request.build(), BodyHandlers.ofString()).body());
    }

    public static void main(String[] arguments) throws Exception {
        var episodes = arguments[0] + "/v1/episodes";
        var picture = Path.of(arguments[1]);
        post(episodes, "application/json", BodyPublishers.ofString("{\"id\": \"java\"}"));
        post(episodes + "/java/supports?label=boat", "image/jpeg", BodyPublishers.ofFile(picture));
        var chunked = BodyPublishers.fromPublisher(BodyPublishers.ofFile(picture));
        post(episodes + "/java/queries", "image/jpeg", chunked);
    }
}
