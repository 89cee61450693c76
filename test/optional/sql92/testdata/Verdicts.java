import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.filter.SqlFilter;
import org.apache.rocketmq.filter.expression.EvaluationContext;
import org.apache.rocketmq.filter.expression.Expression;
import org.apache.rocketmq.filter.expression.MQFilterException;
import org.apache.rocketmq.filter.parser.ParseException;
import org.apache.rocketmq.filter.parser.SelectorParser;
import org.apache.rocketmq.filter.parser.TokenMgrError;

/**
 * Prints what RocketMQ's filter makes of expressions. A line of input is M and a message's
 * properties in wire form, or X and an expression, in hexadecimal UTF-8. Each expression gets a line
 * of output: "invalid", or else a letter for each message so far (y, n, or e for an evaluation
 * error), after "partly " if the parser left some of the expression unread.
 */
public class Verdicts {
    record Message(Map<String, Object> keyValues) implements EvaluationContext {
        public Object get(String name) {
            return keyValues.get(name);
        }
    }

    public static void main(String[] args) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
        var messages = new ArrayList<Message>();
        for (String line; (line = input.readLine()) != null; ) {
            var text = new String(HexFormat.of().parseHex(line.substring(1)), StandardCharsets.UTF_8);
            if (line.startsWith("M")) {
                messages.add(new Message(new HashMap<>(MessageDecoder.string2messageProperties(text))));
            } else {
                System.out.println(judge(text, messages));
            }
        }
    }

    static String judge(String text, List<Message> messages) throws ParseException {
        Expression compiled;
        try {
            compiled = new SqlFilter().compile(text);
        } catch (MQFilterException e) {
            return "invalid";
        }
        var verdicts = new StringBuilder(isReadToTheEnd(text) ? "" : "partly ");
        for (var message : messages) {
            try {
                verdicts.append(Boolean.TRUE.equals(compiled.evaluate(message)) ? 'y' : 'n');
            } catch (Exception e) {
                verdicts.append('e');
            }
        }
        return verdicts.toString();
    }

    static boolean isReadToTheEnd(String text) throws ParseException {
        var parser = new SelectorParser(new StringReader(text));
        parser.JmsSelector();
        try {
            return parser.getNextToken().kind == SelectorParser.EOF;
        } catch (TokenMgrError e) {
            return false;
        }
    }
}
