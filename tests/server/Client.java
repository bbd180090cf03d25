// WireMock's own Java client, used as a test suite would use it. It fails on any field that it does not know.

import static com.github.tomakehurst.wiremock.client.WireMock.*;

import com.github.tomakehurst.wiremock.client.VerificationException;
import java.net.URI;
import java.net.http.*;
import java.util.Map;

public class Client {
  static String origin;

  static String call(String path, String body) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(origin + path)).POST(HttpRequest.BodyPublishers.ofString(body));
    var response = HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString());
    return response.statusCode() + " " + response.body().lines().findFirst().orElse("");
  }

  public static void main(String[] args) throws Exception {
    origin = args[0];
    configureFor("127.0.0.1", URI.create(origin).getPort());
    var order = stubFor(post(urlPathTemplate("/orders/{id}")).withPathParam("id", matching("\\d+"))
        .withRequestBody(matchingJsonPath("$.n", equalTo("1"))).withMetadata(Map.of("team", "a"))
        .inScenario("orders").whenScenarioStateIs("Started").willSetStateTo("placed")
        .willReturn(okJson("{\"id\":{{request.path.id}}}").withTransformers("response-template").withUniformRandomDelay(1, 2)));
    System.out.println(call("/orders/7", "{\"n\":1}"));
    System.out.println(call("/orders/8", "{\"n\":2}"));
    verify(1, postRequestedFor(urlEqualTo("/orders/7")).withRequestBody(equalToJson("{\"n\": 1}")));
    try {
      verify(postRequestedFor(urlEqualTo("/orders/9")));
    } catch (VerificationException missed) {
      System.out.println(missed.getMessage());
    }
    System.out.println(getAllScenarios().get(0).getState());
    setScenarioState("orders", "Started");
    getAllServeEvents().forEach(event -> System.out.println(event.getWasMatched() + " " + event.getResponse().getStatus()));
    System.out.println(findUnmatchedRequests().get(0).getBodyAsString());
    System.out.println(findNearMissesForAllUnmatched().get(0).getDiff());
    System.out.println(findStubsByMetadata(matchingJsonPath("$.team")).size());
    editStub(post("/other").withId(order.getId()).willReturn(status(202).withBody(new byte[] {'a'})));
    System.out.println(call("/other", ""));
    setGlobalFixedDelay(1);
    System.out.println(getSettings().getFixedDelay());
    startRecording(recordSpec().forTarget(args[1]).makeStubsPersistent(false));
    System.out.println(call("/recorded", "text"));
    System.out.println(stopRecording().getStubMappings().get(0).getRequest());
    removeStub(order);
    System.out.println(listAllStubMappings().getMappings().size());
    resetAllRequests();
    reset();
    System.out.println(findAll(anyRequestedFor(anyUrl())).size());
  }
}
